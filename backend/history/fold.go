package history

import (
	"fmt"
	"slices"
	"time"

	"saltlink/backend/flap"
	"saltlink/backend/history/internal/source"
	"saltlink/backend/link"
	"saltlink/backend/words"
)

// maxRound is the longest pattern: a loss and a failover at each of six masters.
const maxRound = 12

// Run is one line of a folded list: a single event, or a pattern of events that repeats.
type Run struct {
	// Events is a part of the list that was folded.
	Events []link.Event
	// Rounds is how often the pattern occurs, and 1 for a single event.
	Rounds int
}

// Fold turns each flap or restart loop into one run. It copies no event.
// An operator's move is one run: the end of its old link is left out.
func Fold(events []link.Event) []Run {
	var runs []Run
	for len(events) > 0 {
		if beginsMove(events) {
			events = events[1:]
			continue
		}
		run := firstRun(events)
		runs, events = append(runs, run), events[len(run.Events):]
	}
	return runs
}

// beginsMove tells that the first event is the end of a link that an operator left for another.
func beginsMove(events []link.Event) bool {
	if events[0].Kind != link.EventLost || events[0].Cause != link.CauseOperator {
		return false
	}
	for i := 1; i < len(events); i++ {
		if e := &events[i]; e.Kind != link.EventFinding && e.Kind != link.EventAction {
			return e.Kind.IsSwitch() && e.Cause == link.CauseOperator
		}
	}
	return false
}

func firstRun(events []link.Event) Run {
	for round := 1; round <= maxRound && round*flap.Least <= len(events); round++ {
		if events[round-1].Kind == link.EventAction {
			break
		}
		if length := repeats(events, round); length >= round*flap.Least {
			return Run{Events: events[:length], Rounds: length / round}
		}
	}
	return Run{Events: events[:1], Rounds: 1}
}

// repeats counts the events that repeat the first round of them, for as long as they make a flap.
func repeats(events []link.Event, round int) int {
	counts := countedIn(events[:round])
	if counts == nil {
		return 0
	}
	newest := make(flap.Series, 0, flap.Least+1)
	length := 0
	for ; length < len(events); length++ {
		e := &events[length]
		if length >= round && (!sameEvent(e, &events[length-round]) ||
			!source.Within(e.At, events[length-1].At, flap.Window)) {
			break
		}
		if counts(e.Kind) {
			newest = slices.Delete(newest, 0, max(0, len(newest)-flap.Least)).Add(e)
			if len(newest) >= flap.Least && !newest.EndsInFlap(flap.Window) {
				break
			}
		}
	}
	// A loss that no link has followed keeps a line of its own.
	for length > 0 && events[length-1].Kind == link.EventLost {
		length--
	}
	return length
}

// countedIn picks the events by which a flap is counted: its starts, else its losses, else its switches.
// It returns nil for events with no start and no switch.
func countedIn(events []link.Event) func(link.EventKind) bool {
	var lost, switched bool
	for i := range events {
		kind := events[i].Kind
		if kind == link.EventStarted {
			return func(k link.EventKind) bool { return k == link.EventStarted }
		}
		lost, switched = lost || kind == link.EventLost, switched || kind.IsSwitch()
	}
	switch {
	case !switched:
		return nil
	case lost:
		return func(k link.EventKind) bool { return k == link.EventLost }
	default:
		return link.EventKind.IsSwitch
	}
}

// Flap lists the run's starts, or else its losses. Their number and their Period are those that the findings give.
// It reads every event of the run, so keep the answer.
func (r Run) Flap() flap.Series {
	series := make(flap.Series, 0, len(r.Events)/2)
	counts := countedIn(r.Events)
	for i := range r.Events {
		if counts != nil && counts(r.Events[i].Kind) {
			series = series.Add(&r.Events[i])
		}
	}
	return series
}

func sameEvent(a, b *link.Event) bool {
	return a.Kind == b.Kind && a.From == b.From && a.To == b.To && a.Cause == b.Cause && a.Code == b.Code
}

// Starts counts the daemon's starts. A run that has any is a minion restarting in a loop.
func (r Run) Starts() int {
	starts := 0
	for i := range r.Events {
		if r.Events[i].Kind == link.EventStarted {
			starts++
		}
	}
	return starts
}

// beat is the event that stands for the run: its one event, its last start, or else its last switch.
func (r Run) beat() link.Event {
	restarts := r.Starts() > 0
	for i := len(r.Events) - 1; i > 0; i-- {
		if kind := r.Events[i].Kind; kind == link.EventStarted || kind.IsSwitch() && !restarts {
			return r.Events[i]
		}
	}
	return r.Events[0]
}

// Kind is the kind of the event that stands for the run.
func (r Run) Kind() link.EventKind { return r.beat().Kind }

func (r Run) String() string {
	if r.Rounds == 1 {
		return words.Event(r.Events[0])
	}
	var masters []string
	for i := range r.Events {
		if to := r.Events[i].To; to != "" && !slices.Contains(masters, to) {
			masters = append(masters, to)
		}
	}
	last, series := r.beat(), r.Flap()
	text := fmt.Sprintf("%d times", len(series))
	if len(masters) > 0 {
		if !last.Kind.IsSwitch() {
			text += ", connecting"
		}
		text += " to " + link.Join(masters)
	}
	if !last.At.IsZero() {
		text += fmt.Sprintf(", every %s until %s", link.Span(series.Period()), last.At.Format(time.DateTime))
	}
	return text + words.Remarks(link.Event{Cause: last.Cause, Inferred: last.Inferred})
}
