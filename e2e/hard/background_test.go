//go:build linux

package hard

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"saltlink/e2e/lab"
)

// background is a command that runs until it is stopped.
type background struct {
	*exec.Cmd
	t      *testing.T
	mu     sync.Mutex
	output bytes.Buffer
}

func (r *rig) start(args ...string) *background {
	b := &background{Cmd: r.command(args...), t: r.T}
	b.Stdout, b.Stderr = b, b
	must(r.T, b.Start())
	r.Cleanup(func() { _, _ = b.Process.Kill(), b.Wait() })
	return b
}

func (b *background) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.output.Write(p)
}

func (b *background) said() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.output.String()
}

func (b *background) await(text string) {
	b.t.Helper()
	lab.Eventually(b.t, "it said "+text, func() bool { return strings.Contains(b.said(), text) })
}

func (b *background) stop() {
	b.t.Helper()
	must(b.t, b.Process.Signal(os.Interrupt))
	if err := b.Wait(); err != nil {
		b.t.Errorf("%v\n%.3000s", err, b.said())
	}
}

// megabytes reads a size, such as VmRSS, from a process's status.
func megabytes(t *testing.T, pid int, field string) float64 {
	t.Helper()
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	must(t, err)
	_, rest, _ := strings.Cut(string(text), field+":")
	var kibibytes float64
	_, err = fmt.Sscan(rest, &kibibytes)
	must(t, err)
	return kibibytes * 1024 / 1e6
}
