package merge

import (
	"slices"

	"saltlink/backend/history/internal/source"
	"saltlink/backend/link"
	"saltlink/backend/words"
)

// AppendTo adds what the event comes to in a timeline: a switch is a loss and an arrival, but a failback is no loss.
func (m *Event) AppendTo(events []link.Event) []link.Event {
	if m.IsMove() && m.Kind != link.EventFailback {
		events = append(events, link.Event{
			At: m.Left, Kind: link.EventLost, From: m.From, Inferred: m.Inferred, Cause: m.Cause, Sources: m.LossLines,
		})
	}
	if m.Kind == link.EventLost {
		return events
	}
	details := m.Details()
	event := link.Event{
		At: m.At, Kind: m.Kind, From: m.From, To: m.To, Inferred: m.Inferred,
		Cause: m.Cause, Detail: details.Detail, Sources: m.Lines, Code: details.Code, Record: details.Record,
	}
	if m.HasGap() {
		event.Gap = link.Millis(max(0, m.At.Sub(m.Left)))
	}
	if m.Kind == link.EventFailback {
		event.Sources = source.Union(m.LossLines, m.Lines)
		if m.Cause == "" || m.Cause == link.CauseAliveCheck {
			event.Cause = link.CauseFailback
		}
	}
	if details.Record != nil {
		event.Detail = words.Action(*details.Record)
	}
	return append(events, event)
}

// Timeline lists what the events come to, in their order.
func Timeline(all []*Event) []link.Event {
	count := len(all)
	for _, m := range all {
		if m.Kind == link.EventFailover || m.Kind == link.EventReconnect {
			count++
		}
	}
	events := make([]link.Event, 0, count)
	for _, m := range all {
		events = m.AppendTo(events)
	}
	return events
}

// InOrder sorts events by time.
func InOrder(events []link.Event) []link.Event {
	byTime := func(a, b link.Event) int { return a.At.Compare(b.At) }
	if !slices.IsSortedFunc(events, byTime) {
		slices.SortStableFunc(events, byTime)
	}
	return events
}
