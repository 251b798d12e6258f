package timeline

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"saltlink/backend/link"
	"saltlink/backend/words"
	"saltlink/themes"
	"saltlink/tui/draw"
)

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
