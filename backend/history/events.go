package history

import (
	"cmp"
	"slices"
	"time"

	"saltlink/backend/link"
)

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
	event := link.Event{
		At: m.At, Kind: m.Kind, From: m.From, To: m.To, Inferred: m.Inferred,
		Cause: m.Cause, Detail: m.Detail, Sources: m.Sources, Code: m.Code, Record: m.Record,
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
		event.Detail = describe(m.Record)
	default:
	}
	return append(events, event)
}

// eventsOf lists the events of the happenings, oldest first.
func eventsOf(all []*happening) []link.Event {
	events := make([]link.Event, 0, len(all)*2)
	for _, h := range all {
		events = appendEvents(events, h.mark)
	}
	slices.SortStableFunc(events, func(a, b link.Event) int { return a.At.Compare(b.At) })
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
