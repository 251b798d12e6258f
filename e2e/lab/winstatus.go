//go:build linux

package lab

import (
	_ "embed"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

//go:embed status.py
var statusModule string

// copySalt gives the minion a Salt installation of its own, whose files may be replaced.
func (m *Minion) copySalt() {
	l := m.lab
	m.venv = filepath.Join(m.Root, "venv")
	l.must(os.MkdirAll(m.Root, 0o755))
	// Hard links are quick, but do not cross file systems.
	if exec.Command("cp", "-al", l.venv, m.venv).Run() != nil {
		l.must(os.RemoveAll(m.venv))
		l.run("cp", "-a", l.venv, m.venv)
	}
	m.unshare(filepath.Join(m.venv, "bin/salt-minion"))
}

// installWindowsCheck returns the module_dirs entry that puts a win_status.py to use, which a cure may patch.
func (m *Minion) installWindowsCheck() string {
	l := m.lab
	m.copySalt()
	found, err := filepath.Glob(filepath.Join(m.venv, "lib/python3*/site-packages/salt/modules/win_status.py"))
	l.must(err)
	m.WinStatus = found[0]
	m.unshare(m.WinStatus)

	moduleDir := filepath.Join(m.Root, "srv/modules")
	l.write(filepath.Join(moduleDir, "status.py"), statusModule, 0o644)
	return moduleDir
}

// unshare replaces a hard link with a copy, in which the shared installation's path is the private one's.
func (m *Minion) unshare(path string) {
	l := m.lab
	info, err := os.Stat(path)
	l.must(err)
	text, err := os.ReadFile(path)
	l.must(err)
	l.must(os.Remove(path))
	l.write(path, strings.ReplaceAll(string(text), l.venv, m.venv), info.Mode())
	l.must(os.Chtimes(path, info.ModTime(), info.ModTime()))
}
