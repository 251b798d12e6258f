package history

import (
	"runtime/debug"
	"slices"
	"time"

	"saltlink/backend/diagnose"
	"saltlink/backend/history/internal/merge"
	"saltlink/backend/history/internal/source"
	"saltlink/backend/history/internal/summary"
	"saltlink/backend/history/internal/when"
	"saltlink/backend/link"
)

type (
	// Totals sum a history up: its switches and losses, and its time on each master, on none, and unknown.
	Totals = summary.Totals
	// Share is the time spent on one master.
	Share = summary.Share
	// Run is one line of a folded list: a single event, or a pattern of events that repeats.
	Run = summary.Run
)

// Total counts the switches of a history and adds up its periods.
func Total(history link.History) Totals { return summary.Total(history) }

// Fold turns each flap or restart loop into one run. It copies no event.
func Fold(events []link.Event) []Run { return summary.Fold(events) }

// Narrow cuts a history down to the query's bounds, in place. Events with no time stay, since they may lie within.
func Narrow(history link.History, query link.Query) link.History {
	history.Events = slices.DeleteFunc(history.Events, func(e link.Event) bool { return outside(query, e.At, e.At) })
	history.Periods = slices.DeleteFunc(history.Periods, func(p link.Period) bool {
		return outside(query, p.Start, p.End)
	})
	for i := range history.Periods {
		p := &history.Periods[i]
		p.Start, p.End = when.Later(p.Start, query.Since), when.Earlier(p.End, query.Until)
	}
	return history
}

func outside(query link.Query, start, end time.Time) bool {
	return !end.IsZero() && end.Before(query.Since) || !query.Until.IsZero() && start.After(query.Until)
}

// forgetKeys is for entries that will not be stored. A long history has megabytes of keys.
func forgetKeys(entries []*source.Entry) {
	for _, e := range entries {
		e.Key = ""
	}
}

// sumUp gives the periods, up to end, and the events. Merged is nil for a log that is the only source.
func sumUp(entries []*source.Entry, merged []*merge.Event, end time.Time) link.History {
	count := len(entries)
	makeRoom(count)
	periods := summary.Periods(entries, merged, end)
	if merged != nil {
		entries = merge.Agreed(merged)
	}
	makeRoom(count)
	defer makeRoom(count) // By then the entries are garbage.
	return link.History{Periods: periods, Events: merge.Timeline(entries)}
}

// makeRoom hands garbage back to the system before a list as long as a long history is made.
// Such a list fits in none of the holes that the garbage leaves, so it would come on top of them.
func makeRoom(entries int) {
	const megabytesLong = 20000
	if entries > megabytesLong {
		debug.FreeOSMemory()
	}
}

// answer narrows a history to the query, and adds the findings of what is left.
func answer(history link.History, complaints []link.Complaint, query link.Query) link.History {
	history = Narrow(history, query)
	complaints = slices.DeleteFunc(complaints, func(c link.Complaint) bool { return outside(query, c.At, c.At) })
	history.Findings, history.Notes = link.Scrub(diagnose.Past(history.Events, complaints)), link.Scrub(history.Notes)
	return history
}
