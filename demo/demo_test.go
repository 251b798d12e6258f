package demo

import (
	"bufio"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"saltlink/probes/bus"
	"saltlink/probes/config"
)

const patience = time.Minute

func start(t *testing.T, spec Spec) *Demo {
	t.Helper()
	d, err := Start(t.Context(), spec)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := d.Close(); err != nil || exists(d.Dir) {
			t.Errorf("after Close: %v, directory left: %v", err, exists(d.Dir))
		}
	})
	return d
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func eventually(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for tick, timeout := time.Tick(10*time.Millisecond), time.After(patience); !condition(); {
		select {
		case <-tick:
		case <-timeout:
			t.Fatalf("never: %s", what)
		}
	}
}

func busOf(configDir string) bus.Address {
	o := config.Load(configDir, config.Installation{}).Link
	return bus.MinionAddress(o.ID, o.SockDir, o.HashType, o.IPCMode, o.TCPPubPort, o.TCPPullPort)
}

func TestFailoverWithOnlyTwoLoopbackAddresses(t *testing.T) {
	all := masterAddresses
	t.Cleanup(func() { masterAddresses = all })
	if masterAddresses = all[1:]; !canListen(0, all[1]) {
		if _, err := Start(t.Context(), Spec{}); err == nil || !strings.Contains(err.Error(), "::1") {
			t.Errorf("without IPv6: %v", err)
		}
		return
	}
	d := start(t, Spec{Scenario: "healthy"})
	client := bus.Open(busOf(d.Minions[0].ConfigDir), bus.Options{})
	defer client.Close()
	if err := client.Disconnect(t.Context(), "127.0.0.1"); err != nil {
		t.Fatal(err)
	}
	eventually(t, "a job from ::1", func() bool { return d.Masters[1].Ping("web01", patience) })
}

func TestFleetHasTheFaultOnSomeMinions(t *testing.T) {
	t.Parallel()
	d := start(t, Spec{Minions: 8, Options: Options{"master_alive_interval": 1}})
	eventually(t, "web01 and web08 flap", func() bool {
		return d.Masters[0].Starts("web01") > 1 && d.Masters[0].Starts("web08") > 1
	})
	starts := d.Masters[0].Starts("web02") + d.Masters[1].Starts("web02")
	if starts != 1 || !d.Masters[0].Ping("web02", patience) {
		t.Errorf("web02 connected %d times", starts)
	}
}

func TestWrongPortRestartsAfterADropIn(t *testing.T) {
	t.Parallel()
	d := start(t, Spec{Scenario: "wrong-port"})
	m := d.Minions[0]
	err := writeOldFile(filepath.Join(m.ConfigDir, "minion.d", "port.conf"), fmt.Sprintln("publish_port:", d.ports[0]))
	if err != nil {
		t.Fatal(err)
	}
	eventually(t, "a second start", func() bool {
		log, _ := os.ReadFile(filepath.Join(m.root, "minion.log"))
		return strings.Count(string(log), "Starting up") == 2
	})
}

func TestBadSpecsAreNamed(t *testing.T) {
	t.Parallel()
	for want, spec := range map[string]Spec{"frozen-master": {Scenario: "frozen"}, "2000": {Minions: MaxMinions + 1}} {
		if _, err := Start(t.Context(), spec); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: %v", spec, err)
		}
	}
}

func TestOnlyAnOrphanIsRemoved(t *testing.T) {
	t.Parallel()
	running := start(t, Spec{})
	unmarked, err := os.MkdirTemp(filepath.Dir(running.Dir), dirPrefix)
	if err != nil {
		t.Fatal(err)
	}
	defer os.Remove(unmarked)
	if start(t, Spec{}); !exists(running.Minions[0].ConfigDir) || !exists(unmarked) {
		t.Error("a directory that is no orphan was removed")
	}
}

func TestAKilledDemosMinionEndsAndTheNextDemoRemovesItsFiles(t *testing.T) {
	const victim = "SALTLINK_TEST_VICTIM"
	if os.Getenv(victim) != "" {
		fmt.Println(start(t, Spec{}).Minions[0].ConfigDir)
		_, _ = fmt.Scanln() // Until it is killed.
		return
	}
	t.Parallel()
	cmd := exec.Command(os.Args[0], "-test.run", "^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), victim+"=1")
	_, _ = cmd.StdinPipe()
	output, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = cmd.Process.Kill(); _ = cmd.Wait() }()
	line, _ := bufio.NewReader(output).ReadString('\n')
	configDir := strings.TrimSpace(line)
	address := busOf(configDir)
	minion, err := net.Dial(address.Network, address.Pull)
	if err != nil {
		t.Fatalf("%q: %v", line, err)
	}
	defer minion.Close()

	_ = cmd.Process.Kill()
	_ = minion.SetDeadline(time.Now().Add(patience))
	if _, err := minion.Read(make([]byte, 1)); os.IsTimeout(err) {
		t.Error("the minion outlived its parent")
	}
	_ = cmd.Wait()
	start(t, Spec{})
	// A demo of another test may be the one that removes it.
	eventually(t, "the directory goes", func() bool { return !exists(filepath.Dir(filepath.Dir(configDir))) })
}
