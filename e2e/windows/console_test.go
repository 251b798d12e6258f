//go:build linux && wine

package windows

import (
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
	defer func() {
		if written := screen.Written(); t.Failed() {
			t.Logf("the end of the console's output: %q", written[max(0, len(written)-3000):])
		}
	}()
	lab.Eventually(t, "the console draws "+strings.Join(words, " and "), func() bool {
		drawn := strings.NewReplacer("\r", "", "\n", "").Replace(string(screen.Written()))
		return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(drawn, word) })
	})
}

func (m *machine) consoleTakesKeys() {
	screen := terminal.Start(m.t, m.exe(), 80, 24)
	waitWords(m.t, screen, m.Masters[0].Name, "connected")
	screen.Type("2")
	waitWords(m.t, screen, "ESTABLISHED", ":4505")
	quit(m.t, screen)
}

func TestDemo(t *testing.T) {
	t.Parallel()
	lab.NeedRoot(t)
	lab.NeedProgram(t, "wine", "wine")
	product := build(t, "saltlink/cmd/saltlink")
	// In namespaces of its own, Wine has few sockets to search, and nothing of it outlives the test.
	const script = copyPrefix +
		` && ip link set lo up && { wineserver --persistent && wine cmd /c exit; }` +
		` </dev/null >/dev/null 2>&1 && wine "$3" demo`
	home := t.TempDir()
	prefix := filepath.Join(home, "wine")
	demo := exec.Command("unshare", "--net", "--pid", "--mount-proc", "--kill-child", "sh", "-c", script, "sh",
		prepared(t, "wine"), prefix, product)
	demo.Env = append(environment(prefix), "TMPDIR="+home)
	screen := terminal.Start(t, demo, 80, 24)
	waitWords(t, screen, "connected", "CRITICAL")
	screen.Type("2")
	waitWords(t, screen, "ESTABLISHED")
	quit(t, screen)
	if left, _ := filepath.Glob(filepath.Join(prefix, "drive_c/users/*/Temp/saltlink-demo-*")); len(left) > 0 {
		t.Errorf("the demo left %q", left)
	}
}

func quit(t *testing.T, screen *terminal.Terminal) {
	t.Helper()
	screen.Type("q")
	if code := screen.Exit(); code != 0 {
		t.Errorf("exit %d:\n%s", code, screen.Screen())
	}
}
