// Package merge makes one event of the entries in which several sources tell of it.
package merge

import (
	"cmp"
	"slices"
	"time"

	"saltlink/backend/history/internal/source"
	"saltlink/backend/link"
)

// startupTime is how far apart the process list and the log can put one daemon's start or end.
const startupTime = 2 * time.Minute

// Event is the entries that tell of one thing, at most one from each source, and what they come to together.
type Event struct {
	*source.Entry
	Members []*source.Entry
	// end is the latest time at which another source can still put it.
	end time.Time
}

// Entries groups the entries, which it sorts and may change, and returns the events in order of their beginning.
func Entries(entries []*source.Entry, masters source.Masters) []*Event {
	slices.SortStableFunc(entries, func(a, b *source.Entry) int { return a.Since.Compare(b.Since) })
	all := make([]*Event, 0, len(entries))
	var open []*Event
	findings := map[string]*Event{}
	for _, e := range entries {
		if e.Kind == source.Stay {
			continue
		}
		open = slices.DeleteFunc(open, func(m *Event) bool { return m.end.Add(source.Slack).Before(e.Since) })
		m := closest(open, e, masters)
		if e.Kind == link.EventFinding {
			m = sameFinding(findings[findingID(e)], e)
		}
		if m == nil {
			m = &Event{Entry: e}
			all = append(all, m)
			if e.Kind == link.EventFinding {
				findings[findingID(e)] = m
			} else if e.Kind != link.EventAction && !e.At.IsZero() {
				open = append(open, m)
			}
		}
		m.Members, m.end = append(m.Members, e), source.Later(m.end, reach(e))
	}
	for _, m := range all {
		m.agree(masters)
	}
	attribute(all)
	return all
}

func reach(e *source.Entry) time.Time {
	switch e.Kind {
	case link.EventStarted, link.EventStopped:
		return e.At.Add(startupTime)
	case link.EventLost, link.EventFinding:
		return e.Last()
	default:
		return e.At
	}
}

// closest picks the event that the entry tells of: the earliest that overlaps it, else one within slack.
func closest(open []*Event, e *source.Entry, masters source.Masters) *Event {
	excludes := func(member *source.Entry) bool { return member.Source == e.Source || !alike(member, e, masters) }
	var near *Event
	for _, m := range open {
		if slices.ContainsFunc(m.Members, excludes) {
			continue
		}
		if !m.end.Before(e.Since) {
			return m
		}
		near = m
	}
	return near
}

func alike(a, b *source.Entry, masters source.Masters) bool {
	switch {
	case a.PID != 0 && b.PID != 0 && a.PID != b.PID:
		return false
	case a.IsMove() && b.IsMove():
		return masters.CanBeSame(a.From, b.From)
	case a.IsArrival() && b.IsArrival():
		return masters.CanBeSame(a.To, b.To)
	case a.Kind == link.EventLost && b.IsArrival():
		return !masters.ActiveActive() || masters.CanBeSame(a.From, b.To)
	default:
		return a.Kind == b.Kind
	}
}

func findingID(e *source.Entry) string { return string(e.Details().Code) + e.From }

// sameFinding returns the earlier event if the entry is the same finding, seen by another run.
func sameFinding(m *Event, e *source.Entry) *Event {
	if m == nil {
		return nil
	}
	last := m.Members[len(m.Members)-1]
	together := last.Source != e.Source && !m.end.Add(source.Slack).Before(e.At)
	if together || e.Guessed && !last.Ended && last.PID == e.PID {
		return m
	}
	return nil
}

// agree sums the members up. The log has the best times; the live sources know what really came about.
func (m *Event) agree(masters source.Masters) {
	if len(m.Members) == 1 {
		return
	}
	if m.Kind == link.EventFinding {
		last := slices.MaxFunc(m.Members, func(a, b *source.Entry) int { return a.Held.Compare(b.Held) })
		m.Entry = new(*m.Entry)
		m.Held, m.Ended = last.Held, last.Ended
		return
	}
	members := slices.Clone(m.Members)
	slices.SortStableFunc(members, func(a, b *source.Entry) int { return cmp.Compare(weight(b), weight(a)) })
	m.Entry = new(*members[0])
	for _, e := range members[1:] {
		m.absorb(e, masters)
	}
	if m.Kind == link.EventStarted {
		m.At = m.Members[0].At
	}
}

func weight(e *source.Entry) int {
	n := 0
	for _, better := range []bool{e.IsArrival(), e.Source == source.FromLog, e.IsMove()} {
		n *= 2
		if better {
			n++
		}
	}
	return n
}

func (m *Event) absorb(e *source.Entry, masters source.Masters) {
	if m.Kind == link.EventConnected && e.IsMove() {
		m.From, m.Kind, m.Guessed = e.From, source.SwitchKind(e.From, m.To), true
	}
	if m.Inferred && m.IsArrival() && e.Source != source.FromLog {
		m.confirm(e)
	}
	if !masters.Knows(m.From) && masters.Knows(e.From) {
		m.From = e.From
	}
	if m.IsArrival() && !masters.Knows(m.To) && masters.Knows(e.To) {
		m.To = e.To
	}
	knowsBetter := m.Guessed && !e.Guessed || m.Kind == link.EventReconnect
	if m.Kind.IsSwitch() && e.Kind.IsSwitch() && m.To == e.To && knowsBetter {
		m.Kind, m.Guessed = e.Kind, e.Guessed
	}
	if m.Cause == "" || e.Cause == link.CauseOperator || e.Cause == link.CauseClosedStream {
		m.Cause = cmp.Or(e.Cause, m.Cause)
	}
	m.Left = source.Earlier(m.Left, e.Left)
	if m.Kind == link.EventLost {
		m.At = m.Left
	}
	m.Inferred = m.Inferred && e.Inferred
	m.LossLines, m.Lines = source.Union(m.LossLines, e.LossLines), source.Union(m.Lines, e.Lines)
}

// confirm corrects an arrival that the log only hints at, where the socket table still showed no link after it.
func (m *Event) confirm(live *source.Entry) {
	switch {
	case !live.Details().StillDown.After(m.At):
	case live.IsArrival():
		m.At, m.To = live.At, live.To
		if m.From == m.To {
			m.Kind = link.EventReconnect
		}
	case m.IsMove():
		m.Kind, m.To, m.Lines = link.EventLost, "", nil
	}
}
