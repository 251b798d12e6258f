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

// installWindowsCheck gives the minion a Salt installation of its own, which a cure may patch,
// and returns the module_dirs entry that puts its win_status.py to use.
func (m *Minion) installWindowsCheck() string {
	l := m.lab
	m.venv = filepath.Join(m.Root, "venv")
	l.must(os.MkdirAll(m.Root, 0o755))
	// Hard links are quick, but do not cross file systems.
	if exec.Command("cp", "-al", l.venv, m.venv).Run() != nil {
		l.must(os.RemoveAll(m.venv))
		l.run("cp", "-a", l.venv, m.venv)
	}
	found, err := filepath.Glob(filepath.Join(m.venv, "lib/python3*/site-packages/salt/modules/win_status.py"))
	l.must(err)
	m.WinStatus = found[0]
	m.unshare(m.WinStatus)
	m.unshare(filepath.Join(m.venv, "bin/salt-minion"))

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
