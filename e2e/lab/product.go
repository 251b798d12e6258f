//go:build linux

package lab

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"
)

// Build builds saltlink, once a process, and returns its path. SALTLINK_BINARY names one to test instead.
var Build = sync.OnceValues(func() (string, error) {
	// Under nohup, saltlink would inherit an ignored SIGHUP, and no test could send it one. A handler is not inherited.
	if signal.Ignored(syscall.SIGHUP) {
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	}
	if path := os.Getenv("SALTLINK_BINARY"); path != "" {
		return filepath.Abs(path)
	}
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	// A lasting path for each checkout lets go build skip the link when nothing has changed.
	path := filepath.Join(CacheDir(), fmt.Sprintf("build-%.4x", sha256.Sum256([]byte(dir))), "saltlink")
	build := exec.Command("go", "build", "-buildvcs=false", "-o", path, "saltlink/cmd/saltlink")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("go build: %w\n%s", err, output)
	}
	return path, nil
})

// Result is how a run of saltlink ended.
type Result struct {
	Args           []string
	Stdout, Stderr string
	Code           int
	Took           time.Duration
}

// String shows the whole run, for a failing test's message.
func (r Result) String() string {
	return fmt.Sprintf("%s: exit %d after %v\n%s%s", strings.Join(r.Args, " "), r.Code, r.Took.Round(time.Millisecond),
		r.Stdout, r.Stderr)
}

// BinDir is first on the PATH of saltlink in the lab. It holds the binary, and any stand-ins that a test adds.
func (l *Lab) BinDir() string {
	return filepath.Join(l.Dir, "bin")
}

// Binary returns the lab's copy of saltlink, which every user may run.
func (l *Lab) Binary() string {
	l.t.Helper()
	path := filepath.Join(l.BinDir(), "saltlink")
	if _, err := os.Stat(path); err != nil {
		built, err := Build()
		l.must(err)
		l.run("install", "-D", built, path)
	}
	return path
}

// Command prepares saltlink to run as root on the minion's host, with the minion's --state-dir and no -c.
func (m *Minion) Command(args ...string) *exec.Cmd {
	return m.command(m.lab.Binary(), append([]string{"--state-dir", m.StateDir}, args...)...)
}

// Saltlink runs Command to its end.
func (m *Minion) Saltlink(args ...string) Result {
	m.lab.t.Helper()
	return m.lab.Finish(m.Command(args...))
}

// SaltlinkAsUser runs saltlink on the minion's host as the user nobody.
func (m *Minion) SaltlinkAsUser(args ...string) Result {
	m.lab.t.Helper()
	const nobody = "65534"
	home := filepath.Join(m.lab.Dir, "home")
	m.lab.run("install", "-d", "-o", nobody, "-g", nobody, home)
	asNobody := []string{"--reuid", nobody, "--regid", nobody, "--clear-groups", m.lab.Binary(), "--state-dir",
		filepath.Join(home, "state")}
	cmd := m.command("setpriv", append(asNobody, args...)...)
	cmd.Env = append(cmd.Env, "HOME="+home)
	return m.lab.Finish(cmd)
}

func (m *Minion) command(name string, args ...string) *exec.Cmd {
	cmd := m.Host.Command(name, args...)
	cmd.Dir = m.lab.Dir
	// A plain environment: CI, for one, changes how terminal libraries behave.
	cmd.Env = []string{"PATH=" + m.lab.BinDir() + ":" + os.Getenv("PATH"), "HOME=" + m.Root, "LANG=C.UTF-8",
		"TERM=xterm-256color"}
	return cmd
}

// Finish runs a command to its end, which must come within Patience.
func (l *Lab) Finish(cmd *exec.Cmd) Result {
	l.t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	start := time.Now()
	l.must(cmd.Start())
	limit := time.AfterFunc(Patience, func() { _ = cmd.Process.Kill() })
	err := cmd.Wait()
	result := Result{cmd.Args, stdout.String(), stderr.String(), cmd.ProcessState.ExitCode(), time.Since(start)}
	if !limit.Stop() {
		l.t.Fatalf("it never ended: %v", result)
	}
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		l.must(err)
	}
	return result
}
