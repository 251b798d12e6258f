package history

import (
	"cmp"
	"runtime/debug"
	"slices"
	"time"

	"saltlink/backend/diagnose"
	"saltlink/backend/history/internal/merge"
	"saltlink/backend/history/internal/source"
	"saltlink/backend/link"
)

// Narrow cuts a history down to the query's bounds, in place. Events with no time stay, since they may lie within.
func Narrow(history link.History, query link.Query) link.History {
	history.Events = slices.DeleteFunc(history.Events, func(e link.Event) bool { return outside(query, e.At, e.At) })
	history.Periods = slices.DeleteFunc(history.Periods, func(p link.Period) bool {
		return outside(query, p.Start, p.End)
	})
	for i := range history.Periods {
		p := &history.Periods[i]
		p.Start, p.End = source.Later(p.Start, query.Since), source.Earlier(p.End, query.Until)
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
	periods := periodsOf(entries, merged, end)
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

// answer gives the findings of only what the query leaves.
func answer(history link.History, complaints []link.Complaint, query link.Query) link.History {
	history = Narrow(history, query)
	complaints = slices.DeleteFunc(complaints, func(c link.Complaint) bool { return outside(query, c.At, c.At) })
	history.Findings, history.Notes = link.Scrub(diagnose.Past(history.Events, complaints)), link.Scrub(history.Notes)
	return history
}

// Totals sum a history up.
type Totals struct {
	// Switches counts failovers, failbacks and reconnects.
	Switches int `json:"switches"`
	// Losses leaves out the links that an operator ended for a move that then arrived.
	Losses int `json:"losses"`
	// On lists the masters in the order of their first period.
	On      []Share     `json:"on"`
	None    link.Millis `json:"none_ms"`
	Unknown link.Millis `json:"unknown_ms"`
}

// Share is the time spent on one master. Master is empty where the log does not name it.
type Share struct {
	Master string      `json:"master"`
	Time   link.Millis `json:"time_ms"`
}

// Total counts the switches of a history and adds up its periods.
func Total(history link.History) Totals {
	totals := Totals{On: []Share{}}
	for i := range history.Events {
		if kind := history.Events[i].Kind; kind.IsSwitch() {
			totals.Switches++
		} else if kind == link.EventLost && !beginsMove(history.Events[i:]) {
			totals.Losses++
		}
	}
	for _, period := range history.Periods {
		length := link.Millis(period.End.Sub(period.Start))
		switch period.Attached {
		case link.Yes:
			index := slices.IndexFunc(totals.On, func(s Share) bool { return s.Master == period.Master })
			if index < 0 {
				index, totals.On = len(totals.On), append(totals.On, Share{Master: period.Master})
			}
			totals.On[index].Time += length
		case link.No:
			totals.None += length
		default:
			totals.Unknown += length
		}
	}
	return totals
}

func (t Totals) String() string {
	text := link.Count(t.Switches, "switch", "switches") + ", " + link.Count(t.Losses, "loss", "losses")
	add := func(length link.Millis, place string) {
		if length > 0 {
			text += "; " + length.String() + " " + place
		}
	}
	for _, share := range t.On {
		add(share.Time, "on "+cmp.Or(share.Master, "an unnamed master"))
	}
	add(t.None, "on no master")
	add(t.Unknown, "unknown")
	return text
}
