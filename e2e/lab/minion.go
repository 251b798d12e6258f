//go:build linux

package lab

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
)

// Minion is a running salt-minion.
type Minion struct {
	*Daemon
	// StateDir is the --state-dir that the lab gives saltlink.
	StateDir string
	// WinStatus is the private win_status.py of a minion with WindowsCheck.
	WinStatus string

	spec MinionSpec
}

func (l *Lab) newMinion(index int, spec MinionSpec) *Minion {
	id := fmt.Sprintf("web%02d", index+1)
	var host *Host
	if index == 0 || spec.OwnHost {
		host = l.addMinionHost(id, index)
		if spec.Service {
			host.boot(id)
		}
	} else {
		host = l.Minions[0].Host
	}
	m := &Minion{Daemon: l.newDaemon("minion", id, host)}
	m.StateDir = filepath.Join(m.Root, "var/lib/saltlink")
	m.configure(spec)
	for _, master := range l.Masters {
		master.SetKey(m, cmp.Or(master.spec.Key, Accepted))
	}
	return m
}

func (m *Minion) configure(spec MinionSpec) {
	m.spec, m.venv, m.args = spec, Venv(m.lab.t, cmp.Or(spec.Release, m.lab.Spec.Release)), spec.Args
	options := m.modeOptions()
	options["id"], options["master_tries"] = m.ID, -1
	m.service, m.hostName, m.Line = m.Host.Init != 0, "", nil
	if spec.FirstRun {
		options["id"], m.hostName = nil, m.ID
	}
	if spec.Signing {
		options["verify_master_pubkey_sign"] = true
	}
	if spec.OwnFiles {
		m.copySalt()
	}
	if spec.WindowsCheck {
		options["module_dirs"] = []string{m.installWindowsCheck()}
	}
	m.writeOptions(options, spec.Options)
	m.installKeys()
}

func (m *Minion) modeOptions() Options {
	var entries []string
	for _, master := range m.lab.Masters {
		entries = append(entries, master.Entry)
	}
	switch m.spec.Mode {
	case Single:
		return Options{"master": entries[0]}
	case ActiveActive:
		return Options{"master": entries}
	default:
		return Options{"master": entries, "master_type": "failover", "master_alive_interval": UsualAliveCheck,
			"retry_dns": 0}
	}
}

// Start starts the minion with the files that it has, and does not wait for it.
func (m *Minion) Start() {
	m.launch()
}

// Reset replaces the minion with a new one as described: same id and key, but no config, cache, log or history.
// It costs far less than a new lab.
func (m *Minion) Reset(spec MinionSpec) {
	m.lab.t.Helper()
	m.Kill()
	m.lab.must(os.RemoveAll(m.Root))
	m.configure(spec)
	m.launchUnlessStopped()
	m.waitAsSpecified()
}

// Starts counts the minion's start events on all masters.
func (m *Minion) Starts() int {
	total := 0
	for _, master := range m.lab.Masters {
		total += master.Starts(m)
	}
	return total
}

func (m *Minion) launchUnlessStopped() {
	if !m.spec.Stopped {
		m.launch()
	}
}

// waitAsSpecified waits for an answer to every master in active-active mode, and else to whichever saw a start event.
func (m *Minion) waitAsSpecified() {
	m.lab.t.Helper()
	if m.spec.Stopped || m.spec.NoWait {
		return
	}
	m.WaitAttached()
	if m.spec.Mode != ActiveActive {
		return
	}
	for _, master := range m.lab.Masters {
		if master.Running() {
			master.WaitPing(m)
		}
	}
}

// WaitAttached waits until the master that saw the minion's latest start event gets a job back, and returns it.
func (m *Minion) WaitAttached() *Master {
	m.lab.t.Helper()
	var latest *Master
	Eventually(m.lab.t, m.ID+" answers a master", func() bool {
		m.mustRun()
		latest = m.latestMaster()
		return latest != nil && latest.Ping(m, Patience/20)
	})
	return latest
}

func (m *Minion) latestMaster() *Master {
	var latest *Master
	since := m.current.Load().started
	for _, master := range m.lab.Masters {
		if at := master.events.last("salt/minion/" + m.ID + "/start"); at.After(since) {
			latest, since = master, at
		}
	}
	return latest
}
