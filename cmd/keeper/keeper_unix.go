//go:build unix

// Package keeper restores the terminal when the console cannot: after a panic outside Bubble Tea's own
// goroutines, a fatal error of the runtime, or a kill. A child waits on a pipe for the end of the process.
package keeper

import (
	"bufio"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"runtime/debug"
	"syscall"

	"github.com/charmbracelet/x/term"
	"golang.org/x/sys/unix"

	"saltlink/probes/role"
)

// childRole's variable holds the terminal's modes.
var childRole = role.Role{Name: "saltlink-keeper", Variable: "SALTLINK_KEEPER"}

const (
	// released is what the child reads when the console has restored the terminal itself. No crash report starts so.
	released = 0
	// leave ends bracketed paste and the alternate screen, and shows the cursor.
	leave        = "\x1b[m\x1b[?2004l\x1b[?1049l\x1b[?25h"
	longestCrash = 1 << 20
)

func init() {
	var modes term.State
	if text := childRole.Value(); text != "" && json.Unmarshal([]byte(text), &modes) == nil {
		keep(&modes)
		os.Exit(0)
	}
}

// Start guards the terminal on standard output until release is called.
// Where no child can be started, it goes unguarded.
func Start() (release func()) {
	child, pipe, err := spawn()
	if err != nil {
		return func() {}
	}
	_ = debug.SetCrashOutput(pipe, debug.CrashOptions{})
	return func() {
		_ = debug.SetCrashOutput(nil, debug.CrashOptions{})
		_, _ = pipe.Write([]byte{released})
		_ = pipe.Close()
		_ = child.Wait()
	}
}

func spawn() (*exec.Cmd, *os.File, error) {
	modes, err := term.GetState(os.Stdout.Fd())
	if err != nil {
		return nil, nil, err
	}
	self, err := os.Executable()
	if err != nil {
		return nil, nil, err
	}
	input, pipe, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	defer input.Close()
	text, _ := json.Marshal(modes) // It holds only numbers.
	child := &exec.Cmd{
		Path: self, Args: []string{childRole.Name}, Env: append(childRole.Env(string(text)), "TERM=dumb"),
		Dir: "/", Stdin: input, Stdout: os.Stdout,
		// In a session of its own, it gets none of the console's signals and may set the modes from the background.
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if err := child.Start(); err != nil {
		_ = pipe.Close()
		return nil, nil, err
	}
	return child, pipe, nil
}

func keep(modes *term.State) {
	input, terminal := bufio.NewReader(os.Stdin), os.Stdout.Fd()
	if first, err := input.Peek(1); err == nil && first[0] == released {
		return
	}
	// This comes first, to be ahead of the shell. One that has already set its own modes has signals on,
	// and keeps them.
	if now, err := term.GetState(terminal); err == nil && now.Lflag&unix.ISIG == 0 {
		_ = term.Restore(terminal, modes)
	}
	// The crash report went to the alternate screen, which is about to vanish.
	crash, _ := io.ReadAll(io.LimitReader(input, longestCrash))
	_, _ = io.Copy(io.Discard, input)
	_, _ = os.Stdout.Write(append([]byte(leave), crash...))
}
