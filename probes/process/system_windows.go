package process

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"sync/atomic"
	"time"

	psprocess "github.com/shirou/gopsutil/v4/process"
	"golang.org/x/sys/windows"

	"saltlink/probes/daemon"
	"saltlink/probes/internal/host"
)

// surveyLife keeps a console, which asks after its daemon ten times a second, from listing every process as often.
const surveyLife = 2 * time.Second

type survey struct {
	at      time.Time
	tree    tree
	members map[int]command
}

var latest atomic.Pointer[survey]

func takeSurvey(ctx context.Context) (*survey, error) {
	all, err := listProcesses()
	if err != nil {
		return nil, err
	}
	var before tree
	if last := latest.Load(); last != nil {
		before = last.tree
	}
	for pid, e := range all {
		known := before[pid]
		if known.started.Equal(e.started) && (known.hidden || len(known.args) > 0) && !known.mayBeMinion() {
			e.args, e.hidden = known.args, known.hidden
		} else {
			e.args, e.hidden = commandLine(ctx, pid)
		}
		all[pid] = e
	}
	service, _ := host.ServiceCommand(daemon.Minion.Program)
	all.assume(service)
	taken := &survey{time.Now(), all, all.members()}
	latest.Store(taken)
	return taken, nil
}

// surveyWith gives a recent survey that lists the process, if it exists.
func surveyWith(ctx context.Context, pid int) (*survey, error) {
	if last := latest.Load(); last != nil && time.Since(last.at) < surveyLife && !last.tree[pid].started.IsZero() {
		return last, nil
	}
	return takeSurvey(ctx)
}

// commandLine tells a refusal from an empty line, which gopsutil does not.
func commandLine(ctx context.Context, pid int) (args command, hidden bool) {
	handle, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION, false, uint32(pid))
	if err != nil {
		return nil, errors.Is(err, windows.ERROR_ACCESS_DENIED)
	}
	_ = windows.CloseHandle(handle)
	line, _ := (&psprocess.Process{Pid: int32(pid)}).CmdlineWithContext(ctx)
	args, _ = windows.DecomposeCommandLine(line)
	return args, false
}

func candidates(ctx context.Context) ([]int, error) {
	now, err := takeSurvey(ctx)
	if err != nil {
		return nil, err
	}
	return slices.Sorted(maps.Keys(now.members)), nil
}

func argumentsOf(ctx context.Context, handle *psprocess.Process) ([]string, error) {
	now, err := surveyWith(ctx, int(handle.Pid))
	if err != nil {
		return nil, err
	}
	if line, member := now.members[int(handle.Pid)]; member {
		return line, nil
	}
	// A pid file may name a daemon under any interpreter.
	e := now.tree[int(handle.Pid)]
	if e.mayBeMinion() {
		return nil, os.ErrPermission
	}
	return e.args, nil
}

// stateOf counts a launcher as ended. One that was seen before its Python started thus gives way to it.
func stateOf(ctx context.Context, pid int) (Process, error) {
	now, err := surveyWith(ctx, pid)
	if err != nil {
		return Process{}, err
	}
	e, listed := now.tree[pid]
	exists, unsure := psprocess.PidExistsWithContext(ctx, int32(pid))
	if !listed || (unsure == nil && !exists) || (e.args.runsMinion() && now.members[pid] == nil) {
		err = os.ErrProcessDone
	}
	return Process{PID: pid, Parent: now.tree.parentOf(pid), Started: e.started}, err
}

// othersHidden tells whether the last scan met a Python or a salt-minion.exe that this user may not examine.
func othersHidden() bool {
	last := latest.Load()
	return last != nil && slices.ContainsFunc(slices.Collect(maps.Values(last.tree)), entry.mayBeMinion)
}

func (Process) isForeign() bool { return false }

func (Process) hasLeft() bool { return false }

// Sees is true: only Linux has containers that show in the process table.
func (Process) Sees(string) bool { return true }
