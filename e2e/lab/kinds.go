//go:build linux

package lab

import (
	"path/filepath"
)

// AddProxy starts a dummy proxy minion with the config directory of this minion.
func (m *Minion) AddProxy(id string) *Minion {
	m.lab.t.Helper()
	p := m.sibling("proxy", id)
	p.args, p.PIDFile = []string{"--proxyid=" + id}, filepath.Join(m.Root, "var/run/salt", id, "salt-minion.pid")
	p.writeOptions(m.modeOptions(), Options{"proxy": Options{"proxytype": "dummy"}, "master_tries": -1})
	p.installPair("minion", m.lab.keyPair(p.keyOwner()))
	for _, master := range m.lab.Masters {
		master.SetKey(p, Accepted)
	}
	p.Start()
	return p
}

// AddSyndic starts a master and a syndic with the config directory of this minion.
// The lab's masters are above it. Its own master listens on every address of the host.
func (m *Minion) AddSyndic() *Minion {
	m.lab.t.Helper()
	var above []string
	for _, master := range m.lab.Masters {
		above = append(above, master.Entry)
	}
	own := m.sibling("master", m.ID)
	own.writeOptions(Options{"syndic_master": above, "worker_threads": 1, "auto_accept": true})
	own.installPair("master", m.lab.keyPair("below"))
	own.launch()
	syndic := m.sibling("syndic", m.ID)
	syndic.launch()
	return syndic
}

func (m *Minion) sibling(role, id string) *Minion {
	d := m.lab.newDaemon(role, m.ID, m.Host)
	d.ID, d.venv, d.console = id, m.venv, role+"-"+id
	sibling := &Minion{Daemon: d, StateDir: m.StateDir}
	m.lab.others = append(m.lab.others, d)
	return sibling
}

// keyOwner names the key pair, which the proxies of a host share.
func (m *Minion) keyOwner() string {
	if m.role == "proxy" {
		return "proxies"
	}
	return m.ID
}
