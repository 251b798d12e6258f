//go:build wine

// These tests install services, so they are kept from a developer's own Windows.
// They run in turn: Wine loses handles otherwise.

package service

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/svc"
	"golang.org/x/sys/windows/svc/mgr"

	"saltlink/e2e/windows/ssm"
)

// TestMain lets the test binary be the wrapper, and the minion behind it.
func TestMain(m *testing.M) {
	switch {
	case len(os.Args) == 3 && os.Args[1] == "serve":
		_ = ssm.Serve(os.Args[2])
	case len(os.Args) == 4 && os.Args[1] == "salt-minion":
		playMinion(os.Args[3])
	default:
		os.Exit(m.Run())
	}
}

// playMinion writes its pid, and what Find tells a job of its own.
func playMinion(dir string) {
	_, err := Find(context.Background(), Minion{PID: os.Getpid(), ConfigDir: dir})
	_ = os.WriteFile(filepath.Join(dir, "inside"), fmt.Append(nil, err), 0o600)
	_ = os.WriteFile(filepath.Join(dir, "pid"), fmt.Append(nil, os.Getpid()), 0o600)
	time.Sleep(5 * time.Minute)
}

type installed struct {
	*mgr.Service
	t   *testing.T
	dir string
}

func install(t *testing.T, name string) installed {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "Salt Project")
	self, err := os.Executable()
	must(t, errors.Join(err, os.Mkdir(dir, 0o700)))
	service, err := ssm.Install(fmt.Sprint(name, os.Getpid(), time.Now().Unix()), self, `salt-minion -c "`+dir+`"`)
	must(t, err)
	t.Cleanup(func() { must(t, errors.Join(stop(context.Background(), service), service.Delete(), service.Close())) })
	return installed{service, t, dir}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// minionAfter waits for a minion with another pid than old.
func (s installed) minionAfter(old int) Minion {
	s.t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(pollTime) {
		text, _ := os.ReadFile(filepath.Join(s.dir, "pid"))
		if pid, err := strconv.Atoi(string(text)); err == nil && pid != old {
			return Minion{PID: pid, ConfigDir: s.dir}
		}
	}
	s.t.Fatal("no minion started")
	return Minion{}
}

func (s installed) running() Minion {
	s.t.Helper()
	must(s.t, start(s.t.Context(), s.Service))
	return s.minionAfter(0)
}

func (s installed) restart(ctx context.Context, m Minion) error {
	s.t.Helper()
	found, err := Find(s.t.Context(), m)
	if err != nil || found.Name != s.Name {
		s.t.Fatalf("found %+v, error %v", found, err)
	}
	return found.Restart(ctx)
}

func TestARestartWaitsOutASlowStopEvenWhenInterrupted(t *testing.T) {
	s := install(t, "salt-minion")
	old := s.running()
	interrupted, cancel := context.WithCancel(t.Context())
	cancel()
	must(t, s.restart(interrupted, old))
	s.minionAfter(old.PID)
}

func TestAStoppedServiceIsFoundByItsConfigAndStarted(t *testing.T) {
	s := install(t, "Site's agent ")
	found, err := Find(t.Context(), Minion{ConfigDir: strings.ToUpper(s.dir)})
	if want := "Restart-Service 'Site''s agent "; err != nil || !strings.HasPrefix(found.Command, want) {
		t.Fatalf("found %+v, error %v", found, err)
	}
	must(t, found.Restart(t.Context()))
	s.minionAfter(0)
}

func TestAServiceThatWaitsToStartItsMinionAgainIsRestarted(t *testing.T) {
	s := install(t, "paused-minion")
	old := s.running()
	minion, err := os.FindProcess(old.PID)
	must(t, err)
	must(t, minion.Kill())
	must(t, await(t.Context(), s.Service, func(state svc.State) (bool, error) { return state == svc.Paused, nil }))
	must(t, s.restart(t.Context(), Minion{ConfigDir: s.dir}))
	s.minionAfter(old.PID)
}

func TestADisabledServiceIsLeftRunning(t *testing.T) {
	s := install(t, "disabled-minion")
	minion := s.running()
	const same = windows.SERVICE_NO_CHANGE
	must(t, windows.ChangeServiceConfig(s.Handle, same, windows.SERVICE_DISABLED, same, nil, nil, nil, nil, nil, nil,
		nil))
	err := s.restart(t.Context(), minion)
	status, _ := s.Query()
	if err == nil || !strings.Contains(err.Error(), "is disabled") || status.State != svc.Running {
		t.Errorf("state %v, error %v", status.State, err)
	}
}

func TestOnlyTheMinionsOwnServiceIsOffered(t *testing.T) {
	s := install(t, "other-minion")
	running := s.running()
	for what, minion := range map[string]Minion{
		"started by hand with the same config": {PID: os.Getpid(), ConfigDir: s.dir},
		"below it with another config":         {PID: running.PID, ConfigDir: t.TempDir()},
		"down, with another config":            {ConfigDir: t.TempDir()},
	} {
		if found, err := Find(t.Context(), minion); !errors.Is(err, ErrNotManaged) {
			t.Errorf("%s: found %+v, error %v", what, found, err)
		}
	}
	inside, _ := os.ReadFile(filepath.Join(s.dir, "inside"))
	if !strings.Contains(string(inside), "would end with it") {
		t.Errorf("its own job was told: %s", inside)
	}
}
