package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v4/process"
	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"
	"golang.org/x/sys/windows/svc"
	"golang.org/x/sys/windows/svc/mgr"
)

const (
	managerName  = "the Windows service manager"
	usualService = "salt-minion"
	// wrappers counts what may stand between the manager and the daemon: ssm.exe, and the launcher salt-minion.exe.
	wrappers = 2
	pollTime = 200 * time.Millisecond
)

func find(ctx context.Context, m Minion) (Service, error) {
	manager, err := mgr.Connect()
	if err != nil {
		return Service{}, fmt.Errorf("%s: %w", managerName, err)
	}
	defer func() { _ = manager.Disconnect() }()
	names, err := manager.ListServices()
	if err != nil {
		return Service{}, fmt.Errorf("%s: %w", managerName, err)
	}
	line := lineage(ctx, m)
	for _, name := range names {
		if !strings.Contains(strings.ToLower(name), "minion") {
			continue
		}
		if m.PID != 0 && slices.Contains(line, processOf(manager, name)) || m.PID == 0 && serves(name, m.ConfigDir) {
			return Service{managerName, name, "Restart-Service " + name, func(ctx context.Context) error { return restart(ctx, name) }}, nil
		}
	}
	return Service{}, notManaged(m, managerName)
}

// lineage gives the minion's process and the wrappers above it.
func lineage(ctx context.Context, m Minion) []int32 {
	line := []int32{int32(cmp.Or(m.Supervisor, m.PID))}
	for range wrappers {
		parent, err := (&process.Process{Pid: line[len(line)-1]}).PpidWithContext(ctx)
		if err != nil || parent == 0 {
			break
		}
		line = append(line, parent)
	}
	return line
}

func processOf(manager *mgr.Mgr, name string) int32 {
	s, err := manager.OpenService(name)
	if err != nil {
		return 0
	}
	defer s.Close()
	status, _ := s.Query()
	return int32(status.ProcessId)
}

// serves tells from the arguments that ssm.exe keeps for a service whether it starts the minion with the config in dir.
func serves(name, dir string) bool {
	var line string
	if key, err := registry.OpenKey(registry.LOCAL_MACHINE, `SYSTEM\CurrentControlSet\Services\`+name+`\Parameters`, registry.QUERY_VALUE); err == nil {
		line, _, _ = key.GetStringValue("AppParameters")
		line, _ = registry.ExpandString(line)
		_ = key.Close()
	}
	args, err := windows.DecomposeCommandLine("salt-minion " + line)
	return err == nil && strings.EqualFold(name, usualService) && readsDir(dir, args[1:], nil)
}

func restart(ctx context.Context, name string) error {
	manager, err := mgr.Connect()
	if err != nil {
		return err
	}
	defer func() { _ = manager.Disconnect() }()
	s, err := manager.OpenService(name)
	if err != nil {
		return err
	}
	defer s.Close()
	// Once the service is told to stop, giving up early would leave it stopped.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), restartTimeout)
	defer cancel()
	if err := stop(ctx, s); err != nil {
		return fmt.Errorf("stopping %s: %w", name, err)
	}
	if err := s.Start(); err != nil && !errors.Is(err, windows.ERROR_SERVICE_ALREADY_RUNNING) {
		return fmt.Errorf("starting %s: %w", name, err)
	}
	return await(ctx, s, func(state svc.State) (bool, error) {
		if state == svc.Stopped {
			return false, fmt.Errorf("%s stopped again at once", name)
		}
		return state == svc.Running, nil
	})
}

// stop asks again until it is heard: a service that is still starting or stopping takes no control.
func stop(ctx context.Context, s *mgr.Service) error {
	return await(ctx, s, func(state svc.State) (bool, error) {
		if state == svc.Running || state == svc.Paused {
			if _, err := s.Control(svc.Stop); errors.Is(err, windows.ERROR_ACCESS_DENIED) || errors.Is(err, windows.ERROR_DEPENDENT_SERVICES_RUNNING) {
				return false, err
			}
		}
		return state == svc.Stopped, nil
	})
}

func await(ctx context.Context, s *mgr.Service, done func(svc.State) (bool, error)) error {
	for {
		status, err := s.Query()
		if err != nil {
			return err
		}
		if ok, err := done(status.State); ok || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pollTime):
		}
	}
}
