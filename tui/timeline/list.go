package timeline

import (
	"cmp"
	"slices"
	"sort"
	"strings"
	"time"

	"saltlink/backend/history"
	"saltlink/backend/link"
	"saltlink/backend/words"
	"saltlink/internal/list"
	"saltlink/themes"
	"saltlink/tui/draw"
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

// Columns are those of a table of events.
var Columns = []draw.Column{
	{Title: "TIME"}, {Title: "EVENT", Least: 9}, {Title: "MASTERS", Shrink: 23, Name: true}, {Title: "WHY", Shrink: 12},
}

// Cells writes an event as a row of a table.
func Cells(event link.Event, names draw.Names, now time.Time) []draw.Line {
	return []draw.Line{
		draw.Muted(words.Moment(event.At, now)), draw.Text(tone(event), string(event.Kind)),
		draw.Plain(route(names.Of(event.From), names.Of(event.To))), draw.Plain(draw.Dotted(words.Why(event)...)),
	}
}

// Cells writes the row for a table: its one event, or what its flaps have in common.
func (r Row) Cells(names draw.Names, now time.Time) []draw.Line {
	const sample = 24
	cells := Cells(r.Last(), names, now)
	if r.Rounds == 1 {
		return cells
	}
	var masters []string
	var cause link.Cause
	for _, event := range r.Newest(sample) {
		masters = append(masters, names.Of(cmp.Or(event.To, event.From)))
		if event.Cause != link.CauseFailback {
			cause = cmp.Or(cause, event.Cause)
		}
	}
	slices.Sort(masters)
	cells[1] = draw.Warning(r.Count())
	cells[2] = draw.Plain(strings.Join(words.Present(slices.Compact(masters)...), " "+themes.Swap+" "))
	every := ""
	if since := r.Events[0].At; !since.IsZero() {
		every = "every " + link.Span(r.period) + " since " + words.Moment(since, now)
	}
	cells[3] = draw.Plain(draw.Dotted(string(cause), every))
	return cells
}

// Count says what a fold repeats: flaps, or the starts of a minion that keeps restarting.
func (r Row) Count() string {
	if r.Starts > 0 {
		return link.Count(r.Starts, "start", "starts")
	}
	return link.Count(r.flaps, "flap", "flaps")
}

// route drops what long names share, since a cut in the middle would take the arrow.
func route(from, to string) string {
	const longest = len("192.168.100.100")
	cut := strings.LastIndexAny(to, "-_")
	if from != to && len(to) > longest && cut > 0 && strings.HasPrefix(from, to[:cut+1]) {
		to = themes.Ellipsis + to[cut+1:]
	}
	return words.Route(from, themes.Arrow, to)
}

func tone(event link.Event) themes.Role {
	switch event.Kind {
	case link.EventLost, link.EventStopped:
		return themes.Critical
	case link.EventFailover, link.EventReconnect, link.EventFinding:
		return themes.Warning
	case link.EventAction:
		if record := event.Record; record != nil && record.Result != nil && record.Result.Outcome != link.Succeeded {
			return draw.Tone(record.Result.Outcome)
		}
		return themes.Accent
	default:
		return themes.Good
	}
}
