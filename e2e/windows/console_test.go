//go:build linux && wine

package windows

import (
	"os/exec"
	"testing"

	"saltlink/e2e/lab"
	"saltlink/e2e/terminal"
)

// Wine breaks lines where it likes, so these tests look for single words.

func (m *machine) consoleTakesKeys() {
	screen := terminal.Start(m.t, m.exe(), 80, 24)
	screen.Wait(m.Masters[0].Name, "attached")
	screen.Type("2")
	screen.Wait("ESTABLISHED", ":4505")
	quit(m.t, screen)
}

func TestDemo(t *testing.T) {
	t.Parallel()
	lab.NeedProgram(t, "wine", "wine")
	product := build(t, "saltlink/cmd/saltlink")
	command := func(program string, args ...string) *exec.Cmd {
		cmd := exec.Command(program, args...)
		cmd.Env = environment(prepared(t, "wine"))
		return cmd
	}
	// Wine's own programs start first, or they would keep the terminal open. The server fails when one is running.
	_ = command("wineserver", "--persistent=20").Run()
	if err := command("wine", "cmd", "/c", "exit").Run(); err != nil {
		t.Fatalf("starting Wine: %v", err)
	}
	screen := terminal.Start(t, command("wine", product, "demo"), 80, 24)
	screen.Wait("attached", "failover")
	screen.Type("2")
	screen.Wait("ESTABLISHED")
	quit(t, screen)
}

func quit(t *testing.T, screen *terminal.Terminal) {
	t.Helper()
	screen.Type("q")
	if code := screen.Exit(); code != 0 {
		t.Errorf("exit %d:\n%s", code, screen.Screen())
	}
}
