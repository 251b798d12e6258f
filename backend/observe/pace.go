package observe

import (
	"math/rand/v2"
	"time"
)

// Pace says how often a watch looks.
type Pace struct {
	// Sockets is how often it sees whether the daemon's descriptors have changed,
	// and Host how often it reads all of this host.
	Sockets, Host time.Duration
	// Rest replaces Sockets, if it is longer, while the daemon is attached and its bus is sure to tell of a switch.
	Rest time.Duration
	// Table is how often it reads the sockets and the host's addresses in between. Zero means only after a change.
	Table time.Duration
	// Loop is how often it asks the daemon's loop.
	Loop time.Duration
	// Probe is how often it asks each master, and Timeout how long it waits for the answer.
	Probe, Timeout time.Duration
	// Tries is how many probes go out within one Timeout before a master counts as silent. Zero means one.
	Tries int
	// Ping is how often a Salt ping, which occupies a master's worker, follows the transport's greeting.
	// Zero makes every probe a ping.
	Ping time.Duration
	// Jitter is the share of its length by which each wait may be shorter or longer.
	Jitter float64
}

// ConsolePace suits a person watching one minion.
func ConsolePace() Pace {
	return Pace{
		Sockets: 200 * time.Millisecond, Rest: time.Second, Host: 2 * time.Second, Loop: 6 * time.Second,
		Probe: 2 * time.Second, Timeout: answerTimeout,
	}
}

// FleetPace suits a service that every minion of a fleet runs.
func FleetPace() Pace {
	return Pace{
		Sockets: 500 * time.Millisecond, Table: 2 * time.Second, Host: 10 * time.Second, Loop: 15 * time.Second,
		Probe: 2 * time.Second, Timeout: 5 * time.Second, Tries: 3, Ping: time.Minute, Jitter: 0.2,
	}
}

func (p Pace) jittered(wait time.Duration) time.Duration {
	return time.Duration(float64(wait) * (1 + p.Jitter*(2*rand.Float64()-1)))
}
