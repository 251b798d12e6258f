package merge

import (
	"slices"
	"time"

	"saltlink/backend/history/internal/source"
	"saltlink/backend/link"
	"saltlink/backend/words"
	"saltlink/internal/list"
)

// watchTime is more than it takes a run that watches a finding to store that it still holds.
const watchTime = 90 * time.Second

// Append adds what an entry comes to in a timeline: a switch is a loss and an arrival, but a failback is no loss.
func Append(events []link.Event, e *source.Entry) []link.Event {
	if e.IsMove() && e.Kind != link.EventFailback {
		events = append(events, link.Event{
			At: e.Left, Kind: link.EventLost, From: e.From, Inferred: e.Inferred, Cause: e.Cause, Sources: e.LossLines,
		})
	}
	if e.Kind == link.EventLost {
		return events
	}
	details := e.Details()
	event := link.Event{
		At: e.At, Kind: e.Kind, From: e.From, To: e.To, Inferred: e.Inferred,
		Cause: e.Cause, Detail: details.Detail, Sources: e.Lines, Code: details.Code, Record: details.Record,
	}
	if e.HasGap() {
		event.Gap = link.Millis(max(0, e.At.Sub(e.Left)))
	}
	if e.Kind == link.EventFailback {
		event.Sources = source.Union(e.LossLines, e.Lines)
		if e.Cause == "" || e.Cause == link.CauseAliveCheck {
			event.Cause = link.CauseFailback
		}
	}
	if e.Kind == link.EventFinding && (e.Ended || time.Since(e.Last()) > watchTime) {
		event.Until, event.Inferred = new(e.Last()), !e.Ended
	}
	if details.Record != nil {
		event.Detail = words.Action(*details.Record)
	}
	return append(events, event)
}

func Agreed(all []*Event) []*source.Entry {
	return list.Map(all, func(m *Event) *source.Entry { return m.Entry })
}

func Timeline(all []*source.Entry) []link.Event {
	count := len(all)
	for _, e := range all {
		if e.Kind == link.EventFailover || e.Kind == link.EventReconnect {
			count++
		}
	}
	events := make([]link.Event, 0, count)
	for _, e := range all {
		events = Append(events, e)
	}
	return events
}

func InOrder(events []link.Event) []link.Event {
	byTime := func(a, b link.Event) int { return a.At.Compare(b.At) }
	if !slices.IsSortedFunc(events, byTime) {
		slices.SortStableFunc(events, byTime)
	}
	return events
}
