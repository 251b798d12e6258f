//go:build !linux && !windows

package process

import (
	"context"
	"os"
	"runtime"
	"slices"
	"time"

	psprocess "github.com/shirou/gopsutil/v4/process"
)

func candidates(ctx context.Context) ([]int, error) {
	all, err := psprocess.PidsWithContext(ctx)
	var pids []int
	for _, pid := range all {
		line, _ := (&psprocess.Process{Pid: pid}).CmdlineWithContext(ctx)
		if mentionsSalt([]byte(line)) {
			pids = append(pids, int(pid))
		}
	}
	return pids, err
}

func argumentsOf(ctx context.Context, handle *psprocess.Process) ([]string, error) {
	return handle.CmdlineSliceWithContext(ctx)
}

func stateOf(ctx context.Context, pid int) (Process, error) {
	handle, err := psprocess.NewProcessWithContext(ctx, int32(pid))
	if err != nil {
		return Process{}, err
	}
	created, err := handle.CreateTimeWithContext(ctx)
	if err != nil {
		return Process{}, err
	}
	parent, _ := handle.PpidWithContext(ctx)
	status, _ := handle.StatusWithContext(ctx)
	if slices.Contains(status, psprocess.Zombie) {
		err = os.ErrProcessDone
	}
	stopped := slices.Contains(status, psprocess.Stop)
	return Process{PID: pid, Parent: int(parent), Started: time.UnixMilli(created), Stopped: stopped}, err
}

// othersHidden: macOS gives the command lines of other users to root alone.
func othersHidden() bool { return runtime.GOOS == "darwin" && os.Geteuid() != 0 }

func (Process) isForeign() bool { return false }

func (Process) hasLeft() bool { return false }

// Sees is true: only Linux has containers that show in the process table.
func (Process) Sees(string) bool { return true }
