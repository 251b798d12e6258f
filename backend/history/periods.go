package history

import (
	"slices"
	"time"

	"saltlink/backend/history/internal/merge"
	"saltlink/backend/history/internal/source"
	"saltlink/backend/link"
)

// periodsOf covers the time from the first entry to end. The events are those that the entries were merged into.
func periodsOf(entries []*source.Entry, events []*merge.Event, end time.Time) []link.Period {
	var start time.Time
	for _, e := range entries {
		start = source.Earlier(start, e.Began())
	}
	spans := spansOf(entries)
	if events == nil {
		for _, e := range entries {
			spans = appendGap(spans, e)
		}
	}
	for _, m := range events {
		spans = appendLag(appendGap(spans, m.Entry), m)
	}
	return cover(spans, start, end)
}

// cover takes what no span covers for unknown.
func cover(spans []span, start, end time.Time) []link.Period {
	spans = slices.DeleteFunc(spans, func(s span) bool { return !s.end.After(s.start) })
	slices.SortFunc(spans, func(a, b span) int { return a.start.Compare(b.start) })
	if len(spans) > 0 {
		start = source.Earlier(start, spans[0].start)
	}
	periods := make([]link.Period, 0, len(spans)+1)
	var active []span
	var places []link.Period
	var running []int
	for at := start; !at.IsZero() && at.Before(end); {
		for ; len(spans) > 0 && !spans[0].start.After(at); spans = spans[1:] {
			active = append(active, spans[0])
		}
		active = slices.DeleteFunc(active, func(s span) bool { return !s.end.After(at) })
		next := end
		if len(spans) > 0 {
			next = source.Earlier(next, spans[0].start)
		}
		for _, s := range active {
			next = source.Earlier(next, s.end)
		}
		places = appendPlaces(places[:0], active)
		periods, running = extend(periods, running, places, at, next)
		at = next
	}
	return periods
}

// appendPlaces fills an empty list with where the spans of one moment put the minion. The periods have no times yet.
func appendPlaces(places []link.Period, active []span) []link.Period {
	if len(active) == 0 {
		return append(places, link.Period{Attached: link.Unsure})
	}
	live := slices.ContainsFunc(active, func(s span) bool { return s.live })
	for _, s := range active {
		place := link.Period{Attached: link.Yes, Master: s.master}
		inGap := slices.ContainsFunc(active, func(other span) bool { return other.rulesOut(s.master) })
		if s.on && s.live == live && !inGap && !slices.Contains(places, place) {
			places = append(places, place)
		}
	}
	if len(places) == 0 {
		return append(places, link.Period{Attached: link.No})
	}
	return places
}

// extend lengthens the running periods that go on, begins the others, and returns those that now run.
func extend(periods []link.Period, running []int, places []link.Period, start, end time.Time) ([]link.Period, []int) {
	goingOn := make([]int, 0, len(places))
	for _, place := range places {
		index := len(periods)
		for _, i := range running {
			if periods[i].Attached == place.Attached && periods[i].Master == place.Master {
				index = i
			}
		}
		if index == len(periods) {
			place.Start = start
			periods = append(periods, place)
		}
		periods[index].End = end
		goingOn = append(goingOn, index)
	}
	return periods, goingOn
}

// A span is evidence of where the minion was: on master, or, without on, not there.
type span struct {
	start, end time.Time
	master     string
	on         bool
	// live spans come from the socket table and overrule those of the log.
	live bool
	// gapTo is set on a span between the two ends of a switch, and on a dead link.
	// It overrules all others about master and about gapTo.
	gapTo *string
}

func (s span) rulesOut(master string) bool {
	return s.gapTo != nil && (s.master == master || *s.gapTo == master)
}

// spansOf takes entries in order of time.
func spansOf(entries []*source.Entry) []span {
	spans := make([]span, 0, 2*len(entries))
	latest := map[string]*source.Entry{}
	for _, e := range entries {
		switch {
		case e.At.IsZero():
		case e.Kind == source.Stay && e.From != "":
			latest[""] = e
			spans = append(spans, span{start: e.At, end: e.Held, master: e.From, live: true, gapTo: &e.From})
		case e.Kind == source.Stay:
			start, socket := e.At, e.Details().Socket
			// A connection that is seen twice has lasted in between, if it was never seen to be dead.
			before, dead := latest[e.To], latest[""]
			same := before != nil && socket != "" && before.Details().Socket == socket
			if same && (dead == nil || !dead.Held.After(before.Held)) {
				start = source.Earlier(start, before.Held)
			}
			latest[e.To] = e
			spans = append(spans, span{start: start, end: e.Held, master: e.To, on: e.To != "", live: true})
		case e.Source == source.FromLog:
			spans = append(spans, span{start: e.At, end: e.Held, master: e.To, on: e.IsArrival()})
		}
	}
	return spans
}

func appendGap(spans []span, e *source.Entry) []span {
	if !e.Kind.IsSwitch() || !e.HasGap() {
		return spans
	}
	return append(spans, span{start: e.Left, end: e.At, master: e.From, gapTo: &e.To})
}

// appendLag moves the ends of live stays to where the best source puts the switch: a look notices it only later.
func appendLag(spans []span, m *merge.Event) []span {
	for _, e := range m.Members {
		if e.Source == source.FromLog || !e.IsMove() || !source.Within(e.At, m.At, source.BlindAfter) {
			continue
		}
		if m.From != m.To {
			spans = append(spans, span{start: m.Left, end: e.At, master: m.From, gapTo: &m.From})
		}
		if e.IsArrival() && e.To == m.To {
			spans = append(spans, span{start: m.At, end: e.At, master: m.To, on: true, live: true})
		}
	}
	return spans
}
