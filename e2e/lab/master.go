//go:build linux

package lab

import (
	"cmp"
	"fmt"
	"path/filepath"
	"time"
)

// Master is a running salt-master.
type Master struct {
	*Daemon
	// Name is the master as minions' configs have it, without a port; Entry is the same with the port, if any.
	Name, Entry string
	Address     string
	RequestPort int

	spec   MasterSpec
	events eventLog
}

func (l *Lab) newMaster(index int, spec MasterSpec) *Master {
	m := &Master{
		Daemon:  l.newDaemon("master", fmt.Sprintf("m%d", index+1), l.MasterHost),
		Address: ipv4(11 + index), RequestPort: 4506,
	}
	switch l.Spec.Addressing {
	case ByIPv6:
		m.Address = ipv6(11 + index)
	case ByPort:
		m.Address, m.RequestPort = ipv4(11), 4506+10*index
	case ByName, ByIPv4:
	}
	m.Name = m.Address
	if l.Spec.Addressing == ByName {
		m.Name = m.ID + ".example.com"
		l.SetName(m.Name, m.Address)
	}
	m.Entry = m.Name
	if l.Spec.Addressing == ByPort {
		m.Entry = fmt.Sprintf("%s:%d", m.Name, m.RequestPort)
	}
	l.MasterHost.addAddress(m.Address)
	m.configure(spec)
	return m
}

func (m *Master) configure(spec MasterSpec) {
	m.spec, m.env, m.venv = spec, nil, Venv(m.lab.t, cmp.Or(spec.Release, m.lab.Spec.Release))
	if spec.OwnClock {
		m.env = m.ownClock()
	}
	m.writeOptions(Options{
		"id": m.ID, "interface": m.Address, "ret_port": m.RequestPort, "publish_port": m.RequestPort - 1,
		"master_sign_pubkey": spec.Signing,
		// The rest only saves processor time.
		"worker_threads": 1, "loop_interval": 3600, "roots_update_interval": 3600,
		"grains_cache": true, "grains_cache_expiration": 86400,
	}, spec.Options)
	m.installKeys()
}

// Start starts the master, and waits until it serves requests.
func (m *Master) Start() {
	m.lab.t.Helper()
	m.launch()
	m.waitServing()
}

// Reset kills the master and starts it again as described.
func (m *Master) Reset(spec MasterSpec) {
	m.lab.t.Helper()
	m.Kill()
	m.configure(spec)
	for _, minion := range m.lab.Minions {
		m.SetKey(minion, cmp.Or(spec.Key, Accepted))
	}
	if !spec.Stopped {
		m.Start()
	}
}

// waitServing starts the master anew if it takes long: 3008.4 on tcp now and then comes up with workers that never
// answer.
func (m *Master) waitServing() {
	m.lab.t.Helper()
	patience, following := time.Since(m.current.Load().started)+Patience/7, false
	Eventually(m.lab.t, m.ID+" serves requests", func() bool {
		m.mustRun()
		if time.Since(m.current.Load().started) > patience {
			m.launch()
			patience, following = 2*patience, false
		}
		// The bus opens after the master has written the key that its clients need.
		if following = following ||
			m.events.follow(filepath.Join(m.Root, "var/run/salt/master/master_event_pub.ipc")) == nil; !following {
			return false
		}
		_, err := m.client().call(m, request{Timeout: 8})
		return err == nil
	})
}

// Ping reports whether `salt ID test.ping` on this master comes back in time: the truth about a link.
func (m *Master) Ping(minion *Minion, timeout time.Duration) bool {
	answer, err := m.Call(minion, timeout, "test.ping")
	return err == nil && answer == "true"
}

// WaitPing waits until a job from this master comes back from the minion.
func (m *Master) WaitPing(minion *Minion) {
	m.lab.t.Helper()
	// A job published before the minion has subscribed is lost, so the first tries are short.
	timeout := time.Second
	Eventually(m.lab.t, minion.ID+" answers "+m.ID, func() bool {
		timeout += timeout / 4
		return m.Ping(minion, timeout)
	})
}

// Call runs a job on the minion, and returns its result as JSON. Arguments are as on salt's command line.
func (m *Master) Call(minion *Minion, timeout time.Duration, function string, args ...string) (string, error) {
	return m.client().call(m, request{Minion: minion.ID, Function: function, Args: args, Timeout: timeout.Seconds()})
}

// Starts counts the start events that the master has had from the minion.
func (m *Master) Starts(minion *Minion) int {
	return m.Events("salt/minion/" + minion.ID + "/start")
}

// Events counts the events with this tag, such as "salt/auth", that the master's bus has carried.
func (m *Master) Events(tag string) int {
	return m.events.count(tag)
}
