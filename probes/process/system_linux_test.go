package process

import (
	"bufio"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"saltlink/probes/internal/hosttest"
)

// startMinion runs a shell script under the command line of a minion, until the test ends.
func startMinion(t *testing.T) (pid int, place Place) {
	dir := t.TempDir()
	place = Place{ConfigDir: dir, PIDFile: filepath.Join(dir, "pid")}
	script := filepath.Join(dir, "salt-minion")
	if err := os.WriteFile(script, []byte("echo; read line\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	// A first word that is no Python keeps other tests on this host from taking it for a minion.
	minion := exec.Command("sh", script, "-c", dir)
	input, _ := minion.StdinPipe()
	output, _ := minion.StdoutPipe()
	if err := minion.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = input.Close(), minion.Wait() })
	_, _ = bufio.NewReader(output).ReadString('\n')
	if err := os.WriteFile(place.PIDFile, []byte(strconv.Itoa(minion.Process.Pid)), 0o600); err != nil {
		t.Fatal(err)
	}
	return minion.Process.Pid, place
}

func TestAProcessThatMentionsAMinionIsListedOnce(t *testing.T) {
	pid, _ := startMinion(t)
	pids, err := candidates(t.Context())
	if err != nil || len(slices.DeleteFunc(pids, func(other int) bool { return other != pid })) != 1 {
		t.Errorf("%v, %v", pids, err)
	}
}

func TestLackOfDescriptorsDoesNotReadAsNoDaemon(t *testing.T) {
	pid, place := startMinion(t)
	daemon := Table{}.Minion(t.Context(), place).Daemon
	if daemon == nil || daemon.PID != pid {
		t.Fatalf("the daemon is %+v", daemon)
	}
	proc, err := os.Open("/proc")
	if err != nil {
		t.Fatal(err)
	}
	defer proc.Close()
	hosttest.WithoutDescriptors(t, func() {
		if pids, err := mentionMinion(proc); err == nil {
			t.Errorf("the command lines gave %v", pids)
		}
		if minion := (Table{}).Minion(t.Context(), place); minion.Problem == "" {
			t.Errorf("the pid file gave %+v", minion)
		}
		if _, alive := daemon.Refresh(t.Context()); !alive {
			t.Error("the daemon counts as ended")
		}
	})
}

func TestNoScanStartsBesideOneThatIsStuck(t *testing.T) {
	scanning <- struct{}{}
	brief, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if table := Scan(brief); table.Problem == "" {
		t.Errorf("beside it: %+v", table)
	}
	<-scanning
	for range 2 {
		if table := Scan(t.Context()); table.Problem != "" || table.At.IsZero() {
			t.Errorf("after it: %+v", table)
		}
	}
}
