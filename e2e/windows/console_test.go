//go:build linux && wine

package windows

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"saltlink/e2e/lab"
	"saltlink/e2e/terminal"
)

// waitWords reads the stream and not the screen. Wine counts escape sequences as text, and breaks lines inside them.
func waitWords(t *testing.T, screen *terminal.Terminal, words ...string) {
	t.Helper()
	lab.Eventually(t, "the console draws "+strings.Join(words, " and "), func() bool {
		drawn := strings.NewReplacer("\r", "", "\n", "").Replace(string(screen.Written()))
		return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(drawn, word) })
	})
}

func (m *machine) consoleTakesKeys() {
	screen := terminal.Start(m.t, m.exe(), 80, 24)
	waitWords(m.t, screen, m.Masters[0].Name, "attached")
	screen.Type("2")
	waitWords(m.t, screen, "ESTABLISHED", ":4505")
	quit(m.t, screen)
}

func TestDemo(t *testing.T) {
	t.Parallel()
	lab.NeedProgram(t, "wine", "wine")
	// The demo removes its files, which under Wine needs one more source file.
	overlay := filepath.Join(t.TempDir(), "overlay.json")
	if err := os.WriteFile(overlay, []byte(`{"Replace": {"../../cmd/saltlink/delete.go": "testdata/delete.go"}}`), 0o600); err != nil {
		t.Fatal(err)
	}
	product := build(t, "-overlay", overlay, "-ldflags=-checklinkname=0", "saltlink/cmd/saltlink")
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
	waitWords(t, screen, "attached", "CRITICAL")
	screen.Type("2")
	waitWords(t, screen, "ESTABLISHED")
	quit(t, screen)
}

func quit(t *testing.T, screen *terminal.Terminal) {
	t.Helper()
	screen.Type("q")
	if code := screen.Exit(); code != 0 {
		t.Errorf("exit %d:\n%s", code, screen.Screen())
	}
}
