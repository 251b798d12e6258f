//go:build linux

package lab

import "cmp"

// Spec describes a lab. The zero value is one minion in failover mode with two masters by name, on the newest release.
type Spec struct {
	// Release is a Salt version, such as "3006.9".
	Release string
	// Transport is "zeromq" (the default), "tcp" or "ws".
	Transport  string
	Addressing Addressing
	Masters    []MasterSpec
	Minions    []MinionSpec
}

// Addressing is how minions name their masters.
type Addressing string

// The ways to name a master.
const (
	ByName Addressing = "name" // m1.example.com, through the lab's hosts file
	ByIPv4 Addressing = "ipv4" // 192.0.2.11
	ByIPv6 Addressing = "ipv6" // 2001:db8::11
	ByPort Addressing = "port" // 192.0.2.11:4506, 192.0.2.11:4516; each publish port is one lower
)

// Mode is a minion's way of using its masters.
type Mode string

// The modes, named as saltlink names them.
const (
	Failover     Mode = "failover"
	Single       Mode = "single"
	ActiveActive Mode = "active-active"
)

// Options are Salt options that replace the lab's own. A nil value leaves the option at Salt's default.
type Options map[string]any

// MasterSpec describes one master.
type MasterSpec struct {
	Options Options
	// Release, if set, replaces that of the lab. Such a master gets jobs from its own client.
	Release string
	// Key is what the master thinks of every minion's key at first. The default is Accepted.
	Key KeyState
	// ForeignKey gives the master another key pair than the one that the others share.
	ForeignKey bool
	// Signing makes the master sign its public key, with the key that Signing minions trust.
	Signing bool
	// OwnClock lets SetClock move the master's time.
	OwnClock bool
	// Stopped leaves the master unstarted.
	Stopped bool
}

const (
	// UsualAliveCheck is an alive interval that sites use.
	UsualAliveCheck = 30
	// RareAliveCheck outlasts any test, for one that must see Salt do nothing.
	RareAliveCheck = 3600
)

// MinionSpec describes one minion.
type MinionSpec struct {
	// Mode defaults to Failover, with the alive interval UsualAliveCheck.
	Mode    Mode
	Options Options
	// Release, if set, replaces that of the lab for this minion.
	Release string
	// Args are given to salt-minion, besides its -c.
	Args []string
	// OwnHost puts the minion in a namespace of its own instead of the first minion's.
	OwnHost bool
	// Service makes that host a container with a real systemd, which runs the minion. Only Start heeds it.
	Service bool
	// FirstRun leaves the id out, as Salt's default config does. The daemon takes its host's name, and caches that.
	FirstRun bool
	// Signing makes the minion demand a signed master key.
	Signing bool
	// WindowsCheck runs the minion from a private copy of Salt, whose win_status.py is the alive check in use.
	WindowsCheck bool
	// OwnFiles runs it from such a copy, Root/venv, with the usual check.
	OwnFiles bool
	// NoWait starts the minion without waiting for it to answer, for a minion that is not meant to.
	NoWait bool
	// Stopped leaves the minion unstarted.
	Stopped bool
}

// Masters describes n ordinary masters.
func Masters(n int) []MasterSpec {
	return make([]MasterSpec, n)
}

func (s Spec) withDefaults() Spec {
	s.Release = cmp.Or(s.Release, Newest)
	s.Transport = cmp.Or(s.Transport, "zeromq")
	s.Addressing = cmp.Or(s.Addressing, ByName)
	if len(s.Masters) == 0 {
		s.Masters = Masters(2)
	}
	if len(s.Minions) == 0 {
		s.Minions = make([]MinionSpec, 1)
	}
	return s
}
