//go:build linux

// Package console types into the built saltlink on a pseudo-terminal, against the demo's stand-ins. It needs no Salt.
package console

import (
	"os"
	"os/exec"
	"regexp"
	"testing"
	"time"

	"saltlink/demo"
	"saltlink/e2e/lab"
	"saltlink/e2e/terminal"
)

// The demo's masters.
const m1, m2, m3 = "127.0.0.11", "127.0.0.12", "127.0.0.13"

// command prepares saltlink with a home and a temporary directory of its own, which is cmd.Dir.
func command(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	if testing.Short() {
		t.Skip("-short leaves out the tests that build the binary")
	}
	binary, err := lab.Build()
	must(t, err)
	// The demo passes over a temporary directory with a long name.
	dir, err := os.MkdirTemp("/tmp", "console")
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	cmd := exec.Command(binary, args...)
	cmd.Dir, cmd.Env = dir, []string{"HOME=" + dir, "TMPDIR=" + dir, "PATH=" + os.Getenv("PATH")}
	return cmd
}

func openDemo(t *testing.T, args ...string) *terminal.Terminal {
	t.Helper()
	term := terminal.Start(t, command(t, append([]string{"demo"}, args...)...), 80, 24)
	term.Wait("DEMO", "live")
	return term
}

// standIns starts a healthy demo that the test controls, and prepares the console on it.
func standIns(t testing.TB) (*demo.Demo, func() *exec.Cmd) {
	t.Helper()
	command(t)
	d, err := demo.Start(t.Context(), demo.Spec{Scenario: "healthy"})
	must(t, err)
	t.Cleanup(func() { must(t, d.Close()) })
	return d, func() *exec.Cmd { return command(t, "-c", d.Minions[0].ConfigDir, "--state-dir", d.StateDir) }
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain until %s", what)
		}
	}
}

// waitFor returns the match and its groups.
func waitFor(term *terminal.Terminal, pattern string) (match []string) {
	wanted := regexp.MustCompile(pattern)
	term.Until("the screen matched "+pattern, func(screen string) bool {
		match = wanted.FindStringSubmatch(screen)
		return match != nil
	})
	return match
}

func waitOn(term *terminal.Terminal, master string) { waitFor(term, master+` +connected`) }

// confirm presses an action's key and its button, and closes the report of its success.
func confirm(term *terminal.Terminal, key, button string) {
	term.Type(key)
	term.Wait("▸[ Cancel ]", "[ "+button+" ]")
	term.Type(terminal.Right + terminal.Enter)
	term.Wait("SUCCEEDED", "[ Close ]")
	term.Type(terminal.Enter)
	term.WaitGone("[ Close ]")
}
