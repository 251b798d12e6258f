//go:build unix

package watchdog

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"
)

const longWait = time.Minute

// pair returns two ends of a connection, both of which take deadlines.
func pair(t *testing.T) (a, b *os.File) {
	ours, theirs, err := socketPair()
	if err != nil {
		t.Fatal(err)
	}
	_ = syscall.SetNonblock(ours, true)
	a = os.NewFile(uintptr(ours), "peer")
	_ = a.SetDeadline(time.Now().Add(longWait))
	t.Cleanup(func() { _, _ = a.Close(), theirs.Close() })
	return a, theirs
}

// awaitChild returns the pid of the child once there is another than the given one.
func awaitChild(t *testing.T, other int) int {
	for tick, end := time.Tick(10*time.Millisecond), time.Now().Add(longWait); time.Now().Before(end); <-tick {
		parent.Lock()
		c := parent.child
		parent.Unlock()
		if c != nil && c.process.Pid != other {
			return c.process.Pid
		}
	}
	t.Fatal("no child was started")
	return 0
}

func TestTheConnectionOfAStoppedProcessIsCut(t *testing.T) {
	if os.Getenv("SALTLINK_TEST_ALONE") != "" {
		Guard(os.Stdin)
		awaitChild(t, 0)
		fmt.Println("guarded")
		_ = syscall.Kill(0, syscall.SIGSTOP)
		<-time.After(longWait) // The stop may reach this thread late.
		return
	}
	peer, guarded := pair(t)
	alone := exec.Command(os.Args[0], "-test.run", t.Name())
	alone.Env, alone.Stdin = append(os.Environ(), "SALTLINK_TEST_ALONE=1"), guarded
	alone.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	output, _ := alone.StdoutPipe()
	if err := alone.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = alone.Process.Kill(), alone.Wait() }()
	if line, _ := bufio.NewReader(output).ReadString('\n'); line != "guarded\n" {
		t.Fatalf("the process said %q", line)
	}
	if _, err := peer.Write(make([]byte, 16<<20)); !errors.Is(err, syscall.EPIPE) {
		t.Errorf("writing to a stopped process: %v", err)
	}
}

func TestAKilledChildIsReplacedAndReleaseLetsGo(t *testing.T) {
	_, lasting := pair(t)
	peer, brief := pair(t)
	releaseLasting, releaseBrief := Guard(lasting), Guard(brief)
	first := awaitChild(t, 0)
	_ = syscall.Kill(first, syscall.SIGKILL)
	second := awaitChild(t, first)

	_ = brief.Close()
	releaseBrief()
	if _, err := peer.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("the child still holds a released connection: %v", err)
	}
	releaseLasting()
	if syscall.Kill(first, 0) == nil || syscall.Kill(second, 0) == nil {
		t.Error("a child has outlived the last connection")
	}
}
