//go:build unix

// Package terminal runs a program on a pseudo-terminal with an emulator behind it, and reads the screen as a person
// would. The emulator answers no queries.
package terminal

import (
	"bytes"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/creack/pty"
	"github.com/hinshun/vt10x"
)

// Keys that are not letters.
const (
	Enter  = "\r"
	Tab    = "\t"
	Escape = "\x1b"
	Down   = "\x1b[B"
	Right  = "\x1b[C"
	CtrlC  = "\x03"
	CtrlZ  = "\x1a"
)

// patience is how long a wait may take on a loaded machine.
const patience = 90 * time.Second

// T is the part of testing.T that a terminal needs.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
	Cleanup(func())
}

// Terminal is one running program and its screen.
type Terminal struct {
	// Emulator holds the cells and the modes. Lock it to read them.
	Emulator vt10x.Terminal
	// Device is the terminal's own end of the pseudo-terminal.
	Device *os.File

	t       T
	cmd     *exec.Cmd
	changed chan struct{}
	ended   chan struct{}

	mutex   sync.Mutex
	written []byte
}

// Start runs the command in a window of that size, as a UTF-8 xterm with CI unset. What cmd.Env adds to this process's
// environment is kept. The program is killed when the test ends.
func Start(t T, cmd *exec.Cmd, width, height int) *Terminal {
	t.Helper()
	cmd.Env = environment(cmd.Env)
	device, err := pty.StartWithSize(cmd, &pty.Winsize{Cols: uint16(width), Rows: uint16(height)})
	if err != nil {
		t.Fatalf("starting %s on a terminal: %v", cmd.Path, err)
	}
	term := &Terminal{
		Emulator: vt10x.New(vt10x.WithSize(width, height)), Device: device,
		t: t, cmd: cmd, changed: make(chan struct{}, 1), ended: make(chan struct{}),
	}
	go term.read()
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = device.Close()
	})
	return term
}

func environment(given []string) []string {
	inherited := os.Environ()
	if given == nil {
		given = inherited
	}
	kept := slices.DeleteFunc(slices.Clone(given), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return slices.Contains([]string{"CI", "TERM", "COLORTERM", "NO_COLOR", "LANG", "LC_ALL", "LC_CTYPE"}, name) &&
			slices.Contains(inherited, pair)
	})
	return append([]string{"TERM=xterm-256color", "LANG=C.UTF-8"}, kept...)
}

func (term *Terminal) read() {
	defer close(term.ended)
	buffer, shown := make([]byte, 64<<10), 0
	for {
		count, err := term.Device.Read(buffer)
		term.mutex.Lock()
		term.written = append(term.written, buffer[:count]...)
		whole := wholeRunes(term.written[shown:])
		term.mutex.Unlock()
		_, _ = term.Emulator.Write(whole)
		shown += len(whole)
		select {
		case term.changed <- struct{}{}:
		default:
		}
		if err != nil {
			_ = term.cmd.Wait()
			return
		}
	}
}

// wholeRunes leaves off a character that a read has cut in two.
func wholeRunes(data []byte) []byte {
	for i := len(data) - 1; i >= max(len(data)-utf8.UTFMax, 0); i-- {
		if utf8.RuneStart(data[i]) && !utf8.FullRune(data[i:]) {
			return data[:i]
		}
	}
	return data
}

// Process returns the program's process.
func (term *Terminal) Process() *os.Process { return term.cmd.Process }

// Screen returns the text on the screen.
func (term *Terminal) Screen() string { return term.Emulator.String() }

// Written returns every byte that the program has sent to the terminal.
func (term *Terminal) Written() []byte {
	term.mutex.Lock()
	defer term.mutex.Unlock()
	return bytes.Clone(term.written)
}

// Type sends keys.
func (term *Terminal) Type(keys string) {
	term.t.Helper()
	if _, err := term.Device.WriteString(keys); err != nil {
		term.t.Fatalf("typing %q: %v", keys, err)
	}
}

// Resize changes the window.
func (term *Terminal) Resize(width, height int) {
	term.t.Helper()
	term.Emulator.Resize(width, height)
	if err := pty.Setsize(term.Device, &pty.Winsize{Cols: uint16(width), Rows: uint16(height)}); err != nil {
		term.t.Fatalf("resizing: %v", err)
	}
}

// Until waits for a condition on the screen, which it checks each time the program writes.
func (term *Terminal) Until(what string, holds func(screen string) bool) {
	term.t.Helper()
	for deadline := time.After(patience); !holds(term.Screen()); {
		select {
		case <-term.changed:
		case <-term.ended:
			if !holds(term.Screen()) {
				term.t.Fatalf("the program ended before %s:\n%s", what, term.Screen())
			}
		case <-deadline:
			term.t.Fatalf("waited %v in vain until %s:\n%s", patience, what, term.Screen())
		}
	}
}

// Wait waits until all the texts are on the screen at once.
func (term *Terminal) Wait(texts ...string) {
	term.t.Helper()
	term.Until("the screen showed "+strings.Join(texts, " and "), func(screen string) bool {
		return !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(screen, text) })
	})
}

// WaitGone waits until the text is off the screen.
func (term *Terminal) WaitGone(text string) {
	term.t.Helper()
	term.Until(text+" left the screen", func(screen string) bool { return !strings.Contains(screen, text) })
}

// Exit waits for the program to end, and returns its exit code.
func (term *Terminal) Exit() int {
	term.t.Helper()
	select {
	case <-term.ended:
	case <-time.After(patience):
		term.t.Fatalf("the program did not end:\n%s", term.Screen())
	}
	return term.cmd.ProcessState.ExitCode()
}
