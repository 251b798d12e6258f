// Package timeline prepares a history for the screen. The work that grows with its length is done by New and List,
// away from the console's loop; drawing then costs the same for a million events as for ten.
package timeline

import (
	"math"
	"slices"
	"time"

	"saltlink/backend/history"
	"saltlink/backend/link"
)

// Timeline is a history with its lanes and totals.
type Timeline struct {
	link.History
	Totals history.Totals
	// Undo takes back the latest fix that still stands, and is nil where there is none.
	Undo *link.Request

	masters       []string
	lanes         map[string]*lane
	none, unknown lane
}

// New indexes a history.
func New(whole link.History) *Timeline {
	t := &Timeline{History: whole, Totals: history.Total(whole), Undo: undo(whole.Events), lanes: map[string]*lane{}}
	var latest time.Time
	for _, period := range t.Periods {
		if period.End.After(latest) {
			latest = period.End
		}
	}
	for _, period := range t.Periods {
		end := period.End.UnixNano()
		if period.End.IsZero() || period.End.Equal(latest) {
			end = open
		}
		t.laneOf(period).add(period.Start.UnixNano(), end)
	}
	return t
}

func (t *Timeline) laneOf(period link.Period) *lane {
	switch period.Attached {
	case link.Yes:
		if t.lanes[period.Master] == nil {
			t.lanes[period.Master], t.masters = &lane{}, append(t.masters, period.Master)
		}
		return t.lanes[period.Master]
	case link.No:
		return &t.none
	default:
		return &t.unknown
	}
}

func undo(events []link.Event) *link.Request {
	var standing []link.Code
	for i := range events {
		record := events[i].Record
		// A fix whose restart failed has changed its file, so only a refusal does not count.
		if record == nil || record.Plan.Request.Action != link.Fix ||
			record.Result != nil && record.Result.Outcome == link.Refused {
			continue
		}
		fix := record.Plan.Request
		standing = slices.DeleteFunc(standing, func(code link.Code) bool { return code == fix.Code })
		if !fix.Undo {
			standing = append(standing, fix.Code)
		}
	}
	if len(standing) == 0 {
		return nil
	}
	return &link.Request{Action: link.Fix, Code: standing[len(standing)-1], Undo: true}
}

// Spans are the steps of the zoom.
var Spans = []time.Duration{
	30 * time.Second, time.Minute, 2 * time.Minute, 5 * time.Minute, 15 * time.Minute, time.Hour, 3 * time.Hour,
	12 * time.Hour, 2 * day, 7 * day, 30 * day, 120 * day, 730 * day,
}

const day = 24 * time.Hour

// Fit returns the step of the zoom that shows the latest dozen switches or so.
func (t *Timeline) Fit(now time.Time) int {
	const shown = 24
	if len(t.Events) == 0 || len(t.Periods) == 0 {
		return 0
	}
	step, _ := slices.BinarySearch(Spans, now.Sub(t.Events[max(len(t.Events)-shown, 0)].At))
	return min(step, len(Spans)-1)
}

// Latest returns up to count events, newest first. A loss is left out where the next event is its switch.
func (t *Timeline) Latest(count int) []link.Event {
	var latest []link.Event
	for i := len(t.Events) - 1; i >= 0 && len(latest) < count; i-- {
		event := t.Events[i]
		if event.Kind.IsSwitch() && i > 0 && t.Events[i-1].Kind == link.EventLost && t.Events[i-1].From == event.From {
			i--
		}
		latest = append(latest, event)
	}
	return latest
}

// open is the end of a period that still lasts.
const open = math.MaxInt64

// lane is the stretches of time on one master, with running sums, so that any cell is measured by two searches.
type lane struct {
	starts, ends []int64
	before       []time.Duration
}

// add appends a stretch. They come in order of their start.
func (l *lane) add(start, end int64) {
	last := len(l.starts) - 1
	switch {
	case end <= start:
	case last >= 0 && start <= l.ends[last]:
		l.ends[last] = max(l.ends[last], end)
	default:
		sum, _ := l.upTo(start)
		l.starts, l.ends, l.before = append(l.starts, start), append(l.ends, end), append(l.before, sum)
	}
}

// upTo returns the time covered before a moment, and how many stretches have begun by then.
func (l *lane) upTo(moment int64) (time.Duration, int) {
	begun, _ := slices.BinarySearch(l.starts, moment)
	if begun == 0 {
		return 0, 0
	}
	last := begun - 1
	return l.before[last] + time.Duration(min(moment, l.ends[last])-l.starts[last]), begun
}

// cover returns the time covered between two moments, and by how many stretches. A nil lane covers nothing.
func (l *lane) cover(from, to int64) (time.Duration, int) {
	if l == nil || to <= from {
		return 0, 0
	}
	before, begun := l.upTo(from)
	after, count := l.upTo(to)
	if begun > 0 && l.ends[begun-1] > from {
		count++
	}
	return after - before, count - begun
}
