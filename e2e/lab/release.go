//go:build linux

package lab

// StartOn starts the minion on another release than the lab's, which must not be newer than its masters'.
func (m *Minion) StartOn(release string) {
	m.lab.t.Helper()
	m.venv = Venv(m.lab.t, release)
	m.Start()
}
