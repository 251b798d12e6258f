package service

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/svc"
	"golang.org/x/sys/windows/svc/mgr"
)

const pollTime = 200 * time.Millisecond

func restart(ctx context.Context, name string) error {
	manager, err := connect()
	if err != nil {
		return err
	}
	defer func() { _ = manager.Disconnect() }()
	s, err := manager.OpenService(name)
	if err != nil {
		return fmt.Errorf("opening %s: %w", name, err)
	}
	defer s.Close()
	if disabled(s) {
		return fmt.Errorf("%s is disabled and could not be started again, so it was left as it is", name)
	}
	// Once the service is told to stop, giving up early would leave it stopped. The installer allows a stop 26 s.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), restartTimeout)
	defer cancel()
	if err := stop(ctx, s); err != nil {
		return fmt.Errorf("stopping %s: %w", name, err)
	}
	if err := start(ctx, s); err != nil {
		return fmt.Errorf("starting %s: %w", name, err)
	}
	return nil
}

func disabled(s *mgr.Service) bool {
	var config struct {
		windows.QUERY_SERVICE_CONFIG
		texts [8000]byte
	}
	var needed uint32
	err := windows.QueryServiceConfig(s.Handle, &config.QUERY_SERVICE_CONFIG, uint32(len(config.texts)), &needed)
	return err == nil && config.StartType == windows.SERVICE_DISABLED
}

// stop asks again until it is heard: a service that is still starting or stopping takes no control.
func stop(ctx context.Context, s *mgr.Service) error {
	err := await(ctx, s, func(state svc.State) (bool, error) {
		if state == svc.Running || state == svc.Paused {
			if _, err := s.Control(svc.Stop); errors.Is(err, windows.ERROR_ACCESS_DENIED) ||
				errors.Is(err, windows.ERROR_DEPENDENT_SERVICES_RUNNING) {
				return false, err
			}
		}
		return state == svc.Stopped, nil
	})
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("it has not stopped in %v, and needs Start-Service once it has", restartTimeout)
	}
	return err
}

// start asks again for as long as the manager still counts the old process as the service.
func start(ctx context.Context, s *mgr.Service) error {
	started := false
	return await(ctx, s, func(state svc.State) (bool, error) {
		switch {
		case state == svc.Stopped && !started:
			err := s.Start()
			if started = err == nil; errors.Is(err, windows.ERROR_SERVICE_ALREADY_RUNNING) {
				return false, nil
			}
			return false, err
		case state == svc.Stopped, state == svc.Paused: // ssm.exe pauses until its next try.
			return false, errors.New("the minion ended again at once")
		default:
			return state == svc.Running, nil
		}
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
