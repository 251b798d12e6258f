// Package merge makes one event of the entries in which several sources tell of it.
package merge

import (
	"slices"
	"time"

	"saltlink/backend/history/internal/source"
	"saltlink/backend/history/internal/when"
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
		m.Members, m.end = append(m.Members, e), when.Later(m.end, reach(e))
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
