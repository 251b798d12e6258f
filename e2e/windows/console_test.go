//go:build linux && wine

package windows

import (
	"saltlink/e2e/terminal"
)

func (m *machine) consoleTakesKeys() {
	screen := terminal.Start(m.t, m.exe(), 80, 24)
	screen.Wait(m.Minion.ID, m.Masters[0].Name, "attached")
	m.t.Log(screen.Screen())
	screen.Type("2")
	screen.Wait(m.Masters[0].Address + ":4505")
	m.t.Log(screen.Screen())
	m.quit(screen)
}

func (m *machine) demoRuns() {
	screen := terminal.Start(m.t, m.exe("demo"), 80, 24)
	screen.Wait("attached")
	m.t.Log(screen.Screen())
	m.quit(screen)
}

func (m *machine) quit(screen *terminal.Terminal) {
	screen.Type("q")
	if code := screen.Exit(); code != 0 {
		m.t.Errorf("exit %d:\n%s", code, screen.Screen())
	}
}
