package history

import (
	"slices"
	"time"

	"saltlink/backend/link"
)

// A span is evidence of where the minion was: on master, or, without on, not there.
type span struct {
	start, end time.Time
	master     string
	on         bool
	// live spans come from the socket table and overrule those of the log.
	live bool
	// gapTo is set on a span between the two ends of a switch. It overrules all others about master and about gapTo.
	gapTo *string
}

func (s span) rulesOut(master string) bool {
	return s.gapTo != nil && (s.master == master || *s.gapTo == master)
}

// spansOf gathers the evidence in marks, which are in order of time.
func spansOf(marks []*mark) []span {
	makeRoom(len(marks))
	spans := make([]span, 0, 2*len(marks))
	latest := map[string]*mark{}
	for _, m := range marks {
		switch {
		case m.At.IsZero():
		case m.Kind == kindStay:
			start, socket := m.At, m.particulars().Socket
			// A connection that is seen twice has lasted in between, if it was never seen to be dead.
			if before := latest[m.To]; before != nil && socket != "" && before.particulars().Socket == socket && !endsAfter(latest[""], before.Held) {
				start = earlier(start, before.Held)
			}
			latest[m.To] = m
			spans = append(spans, span{start: start, end: m.Held, master: m.To, on: m.To != "", live: true})
		case m.Witness == logWitness:
			spans = append(spans, span{start: m.At, end: m.Held, master: m.To, on: m.isArrival()})
		}
	}
	return spans
}

func endsAfter(m *mark, at time.Time) bool { return m != nil && m.Held.After(at) }

func appendGap(spans []span, m *mark) []span {
	if !m.Kind.IsSwitch() || !m.hasGap() {
		return spans
	}
	return append(spans, span{start: m.Left, end: m.At, master: m.From, gapTo: &m.To})
}

// appendLag moves the ends of live stays to where the best witness puts the switch: a look notices it only later.
func appendLag(spans []span, h *happening) []span {
	for _, m := range h.members {
		if m.Witness == logWitness || !m.isMove() || !within(m.At, h.At, blindAfter) {
			continue
		}
		if h.From != h.To {
			spans = append(spans, span{start: h.Left, end: m.At, master: h.From, gapTo: &h.From})
		}
		if m.isArrival() && m.To == h.To {
			spans = append(spans, span{start: h.At, end: m.At, master: h.To, on: true, live: true})
		}
	}
	return spans
}

// periodsOf covers the time from start to end. What no span covers is unknown.
func periodsOf(spans []span, start, end time.Time) []link.Period {
	spans = slices.DeleteFunc(spans, func(s span) bool { return !s.end.After(s.start) })
	slices.SortFunc(spans, func(a, b span) int { return a.start.Compare(b.start) })
	if len(spans) > 0 {
		start = earlier(start, spans[0].start)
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
			next = earlier(next, spans[0].start)
		}
		for _, s := range active {
			next = earlier(next, s.end)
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
