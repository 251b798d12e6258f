package history

import (
	"time"

	"saltlink/backend/link"
)

// A mark is what one witness saw happen. Marks of the same happening are merged when the timeline is read,
// so that no writer has to know of another. The JSON form is what the store keeps.
type mark struct {
	// Key is the same wherever and whenever the same witness tells of this happening.
	Key string `json:"key"`
	// Witness is logWitness, or names one run of saltlink.
	Witness string         `json:"witness"`
	Kind    link.EventKind `json:"kind"`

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
	// Inferred means that the witness saw only a trace of it.
	Inferred bool `json:"inferred,omitempty"`
	// Guessed means that the witness could not tell a failover from a failback.
	Guessed bool `json:"guessed,omitempty"`
	// Detoured means that an attempt at another master failed first.
	Detoured bool `json:"detoured,omitempty"`
	// Ended means that a finding was seen to go away.
	Ended bool `json:"ended,omitempty"`

	Leaving []string `json:"leaving,omitempty"`
	Sources []string `json:"sources,omitempty"`
	// Particulars may be nil, so read them through particulars. They are replaced, never changed.
	*Particulars
}

// Particulars are what a log never tells. They lie apart, which makes each of a long log's marks a quarter smaller.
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

func (m *mark) particulars() Particulars {
	if m.Particulars == nil {
		return Particulars{}
	}
	return *m.Particulars
}

const (
	logWitness = "log"
	// kindStay is no event: the socket table showed the minion on To, or on no master, from At to Held.
	kindStay link.EventKind = "stay"
)

// isMove tells whether an old link ended.
func (m *mark) isMove() bool { return m.Kind == link.EventLost || m.Kind.IsSwitch() }

// isArrival tells whether a new link came up.
func (m *mark) isArrival() bool { return m.Kind == link.EventConnected || m.Kind.IsSwitch() }

// hasGap tells whether the time between the two links is known. The instant of an inferred switch says nothing of it.
func (m *mark) hasGap() bool { return m.isMove() && !m.Left.IsZero() && (!m.Inferred || m.Detoured) }

// last is the latest moment that the mark speaks of.
func (m *mark) last() time.Time { return later(m.At, m.Held) }

// A ledger holds the marks of one witness, oldest first.
type ledger struct {
	marks []*mark
	// changes counts what altered an event.
	changes uint64
}

func (l *ledger) add(m *mark) *mark {
	l.marks = append(l.marks, m)
	l.changes++
	return m
}

// newest returns at most the last n marks.
func (l *ledger) newest(n int) []*mark { return l.marks[max(0, len(l.marks)-n):] }

// forgetKeys is for marks that will not be stored. A long history has megabytes of keys.
func forgetKeys(marks []*mark) {
	for _, m := range marks {
		m.Key = ""
	}
}

func switchKind(from, to string) link.EventKind {
	if from == to {
		return link.EventReconnect
	}
	return link.EventFailover
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// earlier passes over a zero time.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func within(a, b time.Time, limit time.Duration) bool { return a.Sub(b).Abs() <= limit }
