// Package summary sums a timeline up: its periods, its totals, and the runs that it folds into.
package summary

import (
	"slices"
	"time"

	"saltlink/backend/history/internal/merge"
	"saltlink/backend/history/internal/source"
	"saltlink/backend/history/internal/when"
	"saltlink/backend/link"
)

// Periods covers the time from the first entry to end. The events are those that the entries were merged
// into, and nil for a log that is the only source.
func Periods(entries []*source.Entry, events []*merge.Event, end time.Time) []link.Period {
	var start time.Time
	for _, e := range entries {
		start = when.Earlier(start, e.Began())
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
	return periodsOf(spans, start, end)
}

// periodsOf covers the time from start to end. What no span covers is unknown.
func periodsOf(spans []span, start, end time.Time) []link.Period {
	spans = slices.DeleteFunc(spans, func(s span) bool { return !s.end.After(s.start) })
	slices.SortFunc(spans, func(a, b span) int { return a.start.Compare(b.start) })
	if len(spans) > 0 {
		start = when.Earlier(start, spans[0].start)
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
			next = when.Earlier(next, spans[0].start)
		}
		for _, s := range active {
			next = when.Earlier(next, s.end)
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
