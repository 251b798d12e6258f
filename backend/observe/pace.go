package observe

import (
	"time"

	"saltlink/backend/attach"
	"saltlink/backend/link"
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
	// Sparing leaves out the probes that data on the link makes needless, and seldom probes a standby.
	Sparing bool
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
		Sparing: true,
	}
}

// For slows the probes down for a fleet in which so many minions probe the same masters.
// From 750 minions on, each probes a fifteenth as often. From 5,000 on, the total grows no more.
func (p Pace) For(minions int) Pace {
	slower := max(1, min(float64(minions)/50, 15), 15*float64(minions)/5000)
	p.Probe, p.Ping = time.Duration(slower*float64(p.Probe)), time.Duration(slower*float64(p.Ping))
	return p
}

// A standby that is not needed rests so many times as long between probes, and between pings.
const standbyProbes, standbyPings = 20, 5

// paceOf is the pace for one master, as things stand.
func (w *watcher) paceOf(seen link.Observation, m link.MasterFacts) Pace {
	pace := w.pace
	if !pace.Sparing || !answered(m.Probe) {
		return pace
	}
	switch l, attached := w.attachment.To(m.Entry); {
	case attached && pace.hears(l, pace.Probe):
		pace.Probe = max(pace.Probe, pace.Ping)
	case !attached && !needsStandby(seen, w.attachment, m):
		pace.Probe, pace.Ping = standbyProbes*pace.Probe, standbyPings*pace.Ping
	}
	return pace
}

// hears tells that the master has sent a job or a heartbeat within that time, which shows as much as a greeting.
func (p Pace) hears(l attach.Link, within time.Duration) bool {
	return p.Sparing && l.Socket.Health != nil && l.Socket.Health.LastData < within
}

// needsStandby tells that the minion may soon move to the master.
func needsStandby(seen link.Observation, attachment attach.Attachment, m link.MasterFacts) bool {
	if seen.Mode() != link.ModeFailover || len(attachment.Links) != 1 {
		return true
	}
	l := attachment.Links[0]
	return silent(reachedBy(seen, l).Probe) || silent(seen.PathTo(l.Name).Publisher.Probe) ||
		seen.Config.Link.Failback && m.Entry == seen.Masters[0].Entry
}
