//go:build wine

// This test installs a service, so it is kept from a developer's own Windows.

package cli

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/windows/svc"
	"golang.org/x/sys/windows/svc/mgr"
)

// TestMain makes the test binary saltlink when the service manager starts it.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "serve" {
		os.Exit(Main(os.Args[1:]))
	}
	os.Exit(m.Run())
}

// serviceState is zero when the service is not installed.
func serviceState(t *testing.T) svc.State {
	t.Helper()
	manager, err := mgr.Connect()
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = manager.Disconnect() }()
	service, err := manager.OpenService(serviceName)
	if err != nil {
		return 0
	}
	defer service.Close()
	status, err := service.Query()
	if err != nil {
		t.Fatal(err)
	}
	return status.State
}

func TestWindowsServiceIsInstalledReplacedAndRemoved(t *testing.T) {
	// No minion: Wine can take a minute to list the sockets of a busy machine, and a service cannot stop meanwhile.
	dir := filepath.Join(t.TempDir(), "with a space")
	if err := os.Mkdir(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	run := func(args ...string) ran {
		return runLine(t, append(args, "-c", dir, "--state-dir", filepath.Join(dir, "state"))...)
	}
	t.Cleanup(func() { run("serve", "remove") })
	for _, name := range []string{"a.prom", "b.prom"} {
		path := filepath.Join(dir, name)
		if run("serve", "install", "--guard", "--textfile", path).want(t, 0, "installed and running"); t.Failed() {
			return
		}
		for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(servicePoll) {
			text, _ := os.ReadFile(path)
			if strings.Contains(string(text), `status="unknown"} 1`) {
				break
			} else if time.Now().After(deadline) {
				t.Fatalf("the service never gave a verdict in %s:\n%s", name, text)
			}
		}
	}
	run("serve", "install", "--dry-run").want(t, exitUsage, "needs --guard")
	if state := serviceState(t); state != svc.Running {
		t.Errorf("after bad flags the service's state is %d", state)
	}

	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	run("serve", "install", "--listen", taken.Addr().String()).want(t, exitTrouble, "it is installed, and")
	for range 2 {
		run("serve", "remove").want(t, 0, "not installed")
	}
	if state := serviceState(t); state != 0 {
		t.Errorf("after its removal the service's state is %d", state)
	}
}
