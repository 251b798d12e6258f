package history

import (
	"cmp"
	"runtime/debug"
	"slices"
	"time"

	"saltlink/backend/link"
)

// longHistory is the number of marks from which a list of them takes megabytes.
const longHistory = 20000

// appendEvents adds what a mark comes to: a switch is a loss and an arrival, but a failback is no loss.
func appendEvents(events []link.Event, m *mark) []link.Event {
	if m.Kind == kindStay {
		return events
	}
	if m.isMove() && m.Kind != link.EventFailback {
		events = append(events, link.Event{At: m.Left, Kind: link.EventLost, From: m.From, Inferred: m.Inferred, Cause: m.Cause, Sources: m.Leaving})
	}
	if m.Kind == link.EventLost {
		return events
	}
	p := m.particulars()
	event := link.Event{
		At: m.At, Kind: m.Kind, From: m.From, To: m.To, Inferred: m.Inferred,
		Cause: m.Cause, Detail: p.Detail, Sources: m.Sources, Code: p.Code, Record: p.Record,
	}
	if m.hasGap() {
		event.Gap = link.Millis(max(0, m.At.Sub(m.Left)))
	}
	switch m.Kind {
	case link.EventFailback:
		event.Cause, event.Sources = cmp.Or(m.Cause, link.CauseFailback), union(m.Leaving, m.Sources)
		if event.Cause == link.CauseAliveCheck {
			event.Cause = link.CauseFailback
		}
	case link.EventAction:
		event.Detail = describe(p.Record)
	default:
	}
	return append(events, event)
}

// eventsOf lists the events of the marks, in their order.
func eventsOf(marks []*mark) []link.Event {
	count := len(marks)
	for _, m := range marks {
		if m.Kind == link.EventFailover || m.Kind == link.EventReconnect {
			count++
		}
	}
	makeRoom(len(marks))
	defer makeRoom(len(marks)) // By then the marks are garbage.
	events := make([]link.Event, 0, count)
	for _, m := range marks {
		events = appendEvents(events, m)
	}
	return events
}

// makeRoom hands garbage back to the system before a list as long as a long history is made.
// Such a list fits in none of the holes that the garbage leaves, so it would come on top of them.
func makeRoom(marks int) {
	if marks > longHistory {
		debug.FreeOSMemory()
	}
}

// inOrder sorts events by time.
func inOrder(events []link.Event) []link.Event {
	byTime := func(a, b link.Event) int { return a.At.Compare(b.At) }
	if !slices.IsSortedFunc(events, byTime) {
		slices.SortStableFunc(events, byTime)
	}
	return events
}

// Narrow cuts a history down to the query's bounds, in place. Events with no time stay, since they may lie within.
func Narrow(history link.History, query link.Query) link.History {
	history.Events = slices.DeleteFunc(history.Events, func(e link.Event) bool { return !e.At.IsZero() && outside(query, e.At, e.At) })
	history.Periods = slices.DeleteFunc(history.Periods, func(p link.Period) bool { return outside(query, p.Start, p.End) })
	for i := range history.Periods {
		p := &history.Periods[i]
		p.Start, p.End = later(p.Start, query.Since), earlier(p.End, query.Until)
	}
	return history
}

func outside(query link.Query, start, end time.Time) bool {
	return end.Before(query.Since) || !query.Until.IsZero() && start.After(query.Until)
}
