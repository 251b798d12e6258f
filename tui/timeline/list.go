package timeline

import (
	"slices"
	"sort"
	"strings"
	"time"

	"saltlink/backend/history"
	"saltlink/backend/link"
	"saltlink/internal/list"
	"saltlink/tui/widget"
)

// List is the rows of the History view: the events that match a filter, with each run of flaps folded.
type List struct {
	// Matches counts the events in the rows.
	Matches int
	rows    []Row
}

// Row is one event, or a fold of many.
type Row struct {
	history.Run
	// Switches and Starts count those among the events.
	Switches, Starts int

	flaps  int
	period time.Duration
}

// Last returns the row's newest event.
func (r Row) Last() link.Event { return r.Events[len(r.Events)-1] }

// Newest returns at most count of the row's events, newest first.
func (r Row) Newest(count int) []link.Event {
	events := slices.Clone(list.Last(r.Events, count))
	slices.Reverse(events)
	return events
}

// List filters and folds the events. Each word of the lower-case filter must be in an event's text.
func (t *Timeline) List(filter string) *List {
	events := matching(t.Events, filter)
	return &List{Matches: len(events), rows: list.Map(history.Fold(events), newRow)}
}

func newRow(run history.Run) Row {
	switches := history.Total(link.History{Events: run.Events}).Switches
	if run.Rounds == 1 {
		return Row{run, switches, run.Starts(), switches, 0}
	}
	flap := run.Flap()
	return Row{run, switches, run.Starts(), len(flap), flap.Period()}
}

func matching(events []link.Event, filter string) []link.Event {
	if filter == "" {
		return events
	}
	var matches []int
	verdicts := map[[6]string]bool{}
	for i := range events {
		event := &events[i]
		words := [6]string{
			string(event.Kind), event.From, event.To, string(event.Cause), string(event.Code), event.Detail,
		}
		matched, known := verdicts[words]
		if !known {
			matched = widget.Matches(filter, strings.ToLower(strings.Join(words[:], " ")))
			verdicts[words] = matched
		}
		if matched {
			matches = append(matches, i)
		}
	}
	if len(matches) == len(events) {
		return events
	}
	return list.Map(matches, func(at int) link.Event { return events[at] })
}

// Len counts the rows.
func (l *List) Len() int { return len(l.rows) }

// Row returns a row, counted from the newest.
func (l *List) Row(index int) Row { return l.rows[len(l.rows)-1-index] }

// Find returns the index of the row that holds an event, so that the cursor can stay on it in a new list.
func (l *List) Find(event link.Event) int {
	first := sort.Search(len(l.rows), func(i int) bool { return !l.rows[i].Last().At.Before(event.At) })
	for i := first; i < len(l.rows) && l.rows[i].Last().At.Equal(event.At); i++ {
		if l.rows[i].Last().Kind == event.Kind {
			return len(l.rows) - 1 - i
		}
	}
	return max(len(l.rows)-1-first, 0)
}
