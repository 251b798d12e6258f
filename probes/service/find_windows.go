package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/shirou/gopsutil/v4/process"
	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/svc/mgr"

	"saltlink/probes/daemon"
	"saltlink/probes/internal/host"
	saltprocess "saltlink/probes/process"
)

const (
	managerName = "the Windows service manager"
	// wrappers counts what may stand between the manager and the daemon: ssm.exe, salt-minion.exe,
	// and a virtual environment's python.exe.
	wrappers = 3
	// generations is more than lie between a service and anything that its jobs start.
	generations = 32
)

var plainName = regexp.MustCompile(`^[A-Za-z][\w.-]*$`)

func find(ctx context.Context, m Minion) (Service, error) {
	manager, err := connect()
	if err != nil {
		return Service{}, err
	}
	defer func() { _ = manager.Disconnect() }()
	names, err := manager.ListServices()
	if err != nil {
		return Service{}, fmt.Errorf("%s: %w", managerName, err)
	}
	above := lineage(ctx, cmp.Or(m.Supervisor, m.PID), wrappers)
	for _, name := range names {
		possible, proven := judge(name, m)
		if !possible {
			continue
		}
		pid := processOf(manager, name)
		// A service with no wrapper does not say which config it reads,
		// so only its process can show it to be this minion's.
		if m.PID == 0 && proven || m.PID != 0 && slices.Contains(above, pid) {
			return offer(ctx, name, pid)
		}
	}
	return Service{}, notManaged(m, managerName)
}

func offer(ctx context.Context, name string, pid int) (Service, error) {
	// Windows has no restart, only a stop and a start, and ssm.exe ends every process below it when it stops.
	if slices.Contains(lineage(ctx, os.Getpid(), generations), pid) {
		return Service{}, fmt.Errorf(
			"saltlink runs as a job of the service %s, and would end with it before it could start it again", name)
	}
	word := name
	if !plainName.MatchString(name) {
		word = "'" + strings.ReplaceAll(name, "'", "''") + "'"
	}
	return Service{
		managerName, name, "Restart-Service " + word, func(ctx context.Context) error { return restart(ctx, name) },
	}, nil
}

func connect() (*mgr.Mgr, error) {
	manager, err := mgr.Connect()
	if errors.Is(err, windows.ERROR_ACCESS_DENIED) {
		return nil, fmt.Errorf("%s refuses this user: run as Administrator", managerName)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", managerName, err)
	}
	return manager, nil
}

// lineage gives a process and those above it. It stops at a parent that is younger than its child,
// and so has only the pid of one that ended.
func lineage(ctx context.Context, pid, most int) []int {
	var line []int
	for born := int64(0); pid != 0 && len(line) <= most; {
		p := &process.Process{Pid: int32(pid)}
		created, err := p.CreateTimeWithContext(ctx)
		if err != nil || (len(line) > 0 && created > born) {
			break
		}
		parent, _ := p.PpidWithContext(ctx)
		line, pid, born = append(line, pid), int(parent), created
	}
	return line
}

func processOf(manager *mgr.Mgr, name string) int {
	s, err := manager.OpenService(name)
	if err != nil {
		return 0
	}
	defer s.Close()
	status, _ := s.Query()
	return int(status.ProcessId)
}

// judge tells whether a service may be this minion's, unlike the task scheduler or sshd which may have started it,
// and whether the arguments that its wrapper keeps prove so.
func judge(name string, m Minion) (possible, proven bool) {
	args, environment := host.ServiceCommand(name)
	if _, _, isSalt := saltprocess.Reads(args); !isSalt {
		return m.Instance.Role == "" && strings.Contains(strings.ToLower(name), daemon.Minion.Role), false
	}
	proven = m.startedBy(args, environment)
	return proven, proven
}
