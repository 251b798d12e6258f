// Package observe runs the probes, side by side and each with a deadline,
// and keeps their latest results as an observation.
package observe

import (
	"context"
	"net/netip"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"saltlink/backend/attach"
	"saltlink/backend/history"
	"saltlink/backend/link"
	"saltlink/probes/bus"
	"saltlink/probes/master"
	"saltlink/probes/sockets"
)

// heardRoom holds the events that the alive jobs of all masters fire at one moment.
const heardRoom = 16

// Observer observes the minion of one config directory. It is safe for concurrent use.
type Observer struct {
	place    Place
	timeline *history.Timeline
	changed  chan struct{}
	// heard passes the bus's events to a watch. Those for which it has no room are dropped.
	heard chan bus.Event
	// watched tells that a watch runs, and examining that a reading of the resources has not returned.
	watched, examining atomic.Bool

	// host serialises the readings of this host, and guards the fields below it.
	host      sync.Mutex
	reader    sockets.Reader
	bystander map[int]bool
	saltAt    time.Time

	mu         sync.Mutex
	seen       link.Observation
	attachment attach.Attachment
	// attachedAt is when that attachment was first seen.
	attachedAt time.Time
	// failedAt is when a request last failed, as far as the log has been read.
	failedAt   time.Time
	socketsAt  time.Time
	told       told
	bus        *bus.Client
	busAddress bus.Address
	listening  sync.WaitGroup
}

// New returns an observer that has not looked yet. It tells the timeline all that it sees.
func New(place Place, timeline *history.Timeline) *Observer {
	return &Observer{
		place: place, timeline: timeline, changed: make(chan struct{}, 1), heard: make(chan bus.Event, heardRoom),
		seen: link.Observation{
			Host: link.LocalHost, OS: runtime.GOOS, Target: place.Target, Searched: place.Searched,
			Root: os.Geteuid() == 0 && os.Getenv("SUDO_USER") == "",
		},
	}
}

// ConfigDir is the config directory of the observed minion.
func (o *Observer) ConfigDir() string { return o.place.ConfigDir }

// Current returns the latest facts, with the recent history.
func (o *Observer) Current(ctx context.Context) link.Observation {
	seen := o.aged()
	if seen.Config.Found || seen.Process.Daemon != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), hostTimeout)
		defer cancel()
		seen.Recent = o.timeline.Recent(ctx)
		failure, _ := seen.Failure(link.CodeRequestsFailing)
		o.mu.Lock()
		defer o.mu.Unlock()
		o.failedAt = failure.Latest()
	}
	return seen
}

func (o *Observer) facts() link.Observation {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.copyOfFacts()
}

func (o *Observer) copyOfFacts() link.Observation {
	seen := o.seen
	seen.Masters, seen.Held, seen.Paths = slices.Clone(seen.Masters), slices.Clone(seen.Held), slices.Clone(seen.Paths)
	return seen
}

// aged is the facts with each socket's times counted up to the observation,
// and not only up to the reading.
func (o *Observer) aged() link.Observation {
	o.mu.Lock()
	defer o.mu.Unlock()
	seen := o.copyOfFacts()
	seen.Sockets.Sockets = slices.Clone(seen.Sockets.Sockets)
	for i, socket := range seen.Sockets.Sockets {
		if socket.Health != nil {
			health, age := *socket.Health, seen.At.Sub(o.socketsAt)
			health.LastData, health.LastSent = health.LastData+age, health.LastSent+age
			if health.LastHeard > 0 {
				health.LastHeard += age
			}
			seen.Sockets.Sockets[i].Health = &health
		}
	}
	return seen
}

// update changes the facts, and then drops those that the change has overtaken.
func (o *Observer) update(change func(seen *link.Observation)) {
	o.mu.Lock()
	defer o.mu.Unlock()
	change(&o.seen)
	o.seen.At = time.Now()
	attachment := attach.Of(o.seen)
	moved := !attachment.Same(o.attachment)
	if moved {
		o.forgetOvertaken(attachment)
		o.attachedAt = o.seen.At
	}
	o.attachment = attachment
	o.timeline.Saw(sightingOf(o.seen, attachment))
	o.tell(moved)
}

// forgetOvertaken drops the failures that a new link disproves.
// Silence is kept: a frozen master's kernel still takes connections.
func (o *Observer) forgetOvertaken(now attach.Attachment) {
	o.seen.RoundTrip = nil
	o.keepPaths(now)
	o.seen.Held = slices.DeleteFunc(o.seen.Held, func(held link.HeldFacts) bool {
		return !slices.ContainsFunc(now.Links, func(l attach.Link) bool { return l.Request == held.Address })
	})
	for _, l := range now.Links {
		before, held := o.attachment.To(l.Name)
		if !o.attachment.Known || l.Master == attach.Unlisted || (held && attach.SameSocket(before.Socket, l.Socket)) {
			continue
		}
		m := &o.seen.Masters[l.Master]
		if silent(m.Probe) && m.Probe.Failure != master.NoGreeting &&
			m.Probe.Failure != master.NoAnswer {
			m.Probe = nil
		}
		if m.Rehearsal != nil && !m.Rehearsal.WouldConnect() {
			m.Rehearsal = nil
		}
	}
}

func sightingOf(seen link.Observation, attachment attach.Attachment) history.Sighting {
	sighting := history.Sighting{
		At: seen.At, DaemonKnown: attachment.Known, LinksKnown: attachment.Known, Addresses: map[netip.Addr]string{},
	}
	if daemon := seen.Process.Daemon; daemon != nil {
		sighting.DaemonKnown, sighting.PID, sighting.Started = true, daemon.PID, daemon.Started
	}
	for _, m := range slices.Backward(seen.Masters) {
		for _, address := range m.Addresses {
			sighting.Addresses[address] = m.Entry
		}
	}
	for _, l := range attachment.Links {
		dead := seen.Sockets.Gone(l.Socket.Local.Addr()) || dropped(seen, l) ||
			stalled(seen.PathTo(l.Name).Publisher)
		if l.Master != attach.Unlisted {
			m := seen.Masters[l.Master]
			dead = dead || (silent(m.Probe) && m.Probe.Address == l.Request.Addr().String() &&
				m.Probe.Failure != master.TLS && m.Streak > 1)
		}
		sighting.Links = append(sighting.Links,
			history.Link{Master: l.Name, Local: l.Socket.Local, Dead: dead, Silent: silentSince(seen, l)})
	}
	return sighting
}

// silentSince is the last sign of life from a master that now leaves a probe unanswered. It is zero otherwise.
func silentSince(seen link.Observation, l attach.Link) (since time.Time) {
	for _, probed := range []link.Probed{seen.PathTo(l.Name).Publisher, reachedBy(seen, l)} {
		if silent(probed.Probe) {
			since = probed.Answered
		}
	}
	if health := l.Socket.Health; !since.IsZero() && health != nil && seen.At.Sub(since) > health.LastData {
		since = seen.At.Add(-health.LastData)
	}
	return since.Round(0)
}
