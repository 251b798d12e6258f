// Package source reads the minion's log, what this run sees live, and what other runs have stored, into entries.
package source

import (
	"slices"
	"time"

	"saltlink/backend/link"
	"saltlink/internal/list"
)

const (
	// FromLog is the Source of the entries that the minion's log gives.
	FromLog = "log"
	// Stay is no event: the socket table showed the minion on To, or on no master, from At to Held.
	// From is then the master to which it held a dead link.
	Stay link.EventKind = "stay"
	// Slack covers a log that has whole seconds, and a socket that opens before Salt says so.
	Slack = 1500 * time.Millisecond
	// shutdownTime is how long a stopping daemon can outlive its sockets.
	shutdownTime = 30 * time.Second
)

// Entry is what one source saw happen. Entries of the same event are merged when the timeline is read,
// so that no writer has to know of another. The JSON form is what the store keeps.
type Entry struct {
	// Key is the same wherever and whenever the same source tells of this event.
	Key string `json:"key"`
	// Source is FromLog, or names one run of saltlink.
	Source string         `json:"witness"`
	Kind   link.EventKind `json:"kind"`

	// Since is the earliest that it can have begun, and Left is when the old link ended.
	Since time.Time `json:"since,omitzero"`
	Left  time.Time `json:"left,omitzero"`
	// At is when it was complete. For a loss that no link has followed, it equals Left.
	At time.Time `json:"at,omitzero"`
	// Held is the last moment at which what began at At was seen to hold.
	Held time.Time `json:"held,omitzero"`

	From  string     `json:"from,omitempty"`
	To    string     `json:"to,omitempty"`
	Cause link.Cause `json:"cause,omitempty"`
	PID   int32      `json:"pid,omitempty"`
	// Inferred means that the source saw only a trace of it.
	Inferred bool `json:"inferred,omitempty"`
	// Guessed means that the source could not tell a failover from a failback.
	Guessed bool `json:"guessed,omitempty"`
	// Detoured means that an attempt at another master failed first.
	Detoured bool `json:"detoured,omitempty"`
	// Ended means that a finding was seen to go away.
	Ended bool `json:"ended,omitempty"`

	// LossLines show the end of the old link, and Lines all else.
	LossLines []string `json:"leaving,omitempty"`
	Lines     []string `json:"sources,omitempty"`
	// Particulars may be nil, so read them through Details. They are replaced, never changed.
	*Particulars
}

// Particulars are what a log never tells. They lie apart, which makes each of a long log's entries a quarter smaller.
// The name is exported so that the fields stay flat in the store's JSON.
type Particulars struct {
	// StillDown is the last look that found no new link.
	StillDown time.Time `json:"still_down,omitzero"`
	// Socket identifies the connection of a stay.
	Socket string       `json:"socket,omitempty"`
	Detail string       `json:"detail,omitempty"`
	Code   link.Code    `json:"code,omitempty"`
	Record *link.Record `json:"record,omitempty"`
}

func (e *Entry) Details() Particulars {
	if e.Particulars == nil {
		return Particulars{}
	}
	return *e.Particulars
}

func (e *Entry) IsMove() bool { return e.Kind == link.EventLost || e.Kind.IsSwitch() }

func (e *Entry) IsArrival() bool { return e.Kind == link.EventConnected || e.Kind.IsSwitch() }

// HasGap tells whether the time between the two links is known. The instant of an inferred switch says nothing of it.
func (e *Entry) HasGap() bool { return e.IsMove() && !e.Left.IsZero() && (!e.Inferred || e.Detoured) }

func (e *Entry) Began() time.Time { return Earlier(e.Left, e.At) }

func (e *Entry) Last() time.Time { return Later(e.At, e.Held) }

// arrive turns a loss into a switch to the master.
func (e *Entry) arrive(master string, at time.Time) {
	e.Kind, e.To, e.At, e.Held = SwitchKind(e.From, master), master, at, time.Time{}
}

func (e *Entry) MakeFailback() {
	if e.Kind == link.EventFailover {
		e.Kind = link.EventFailback
	}
}

func SwitchKind(from, to string) link.EventKind {
	if from == to {
		return link.EventReconnect
	}
	return link.EventFailover
}

// Union adds the lines that are new, and leaves the first list as it is.
func Union(lines, more []string) []string {
	lines = slices.Clip(lines)
	for _, line := range more {
		if !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return lines
}

// List holds the entries of one source, oldest first.
type List struct {
	Entries []*Entry
	// Changes counts what altered an event.
	Changes uint64
}

func (l *List) add(e *Entry) *Entry {
	l.Entries = append(l.Entries, e)
	l.Changes++
	return e
}

func (l *List) Newest(n int) []*Entry { return list.Last(l.Entries, n) }

func Later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// Earlier returns the earlier time, and passes over a zero one.
func Earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func Within(a, b time.Time, limit time.Duration) bool { return a.Sub(b).Abs() <= limit }
