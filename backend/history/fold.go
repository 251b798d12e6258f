package history

import (
	"fmt"
	"slices"
	"time"

	"saltlink/backend/link"
)

const (
	// minRounds is how often a pattern must occur to be folded.
	minRounds = 3
	// maxRound is the longest pattern: a loss and a failover at each of six masters.
	maxRound = 12
	// maxPause is the longest time between two events of a run. Those further apart are incidents of their own.
	maxPause = time.Hour
)

// Run is one line of a folded list: a single event, or a pattern of events that repeats.
type Run struct {
	// Events is a part of the list that was folded.
	Events []link.Event
	// Rounds is how often the pattern occurs, and 1 for a single event.
	Rounds int
}

// Fold turns each stretch of identical flaps, or restarts, into one run. It copies no event.
func Fold(events []link.Event) []Run {
	var runs []Run
	for len(events) > 0 {
		run := firstRun(events)
		runs, events = append(runs, run), events[len(run.Events):]
	}
	return runs
}

func firstRun(events []link.Event) Run {
	beats := false
	for round := 1; round <= maxRound && round*minRounds <= len(events); round++ {
		if events[round-1].Kind == link.EventAction {
			break
		}
		if beats = beats || events[round-1].Kind.IsSwitch() || events[round-1].Kind == link.EventStarted; !beats {
			continue
		}
		length := round
		for length < len(events) && sameFlap(&events[length], &events[length-round]) && within(events[length].At, events[length-1].At, maxPause) {
			length++
		}
		// A loss that no link has followed keeps a line of its own.
		for length > 0 && events[length-1].Kind == link.EventLost {
			length--
		}
		if length >= round*minRounds {
			return Run{Events: events[:length], Rounds: length / round}
		}
	}
	return Run{Events: events[:1], Rounds: 1}
}

func sameFlap(a, b *link.Event) bool {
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

// String says in a few words what happened, without the time and the kind.
func (r Run) String() string {
	if r.Rounds == 1 {
		return Describe(r.Events[0])
	}
	last, beats := r.beat(), 0
	var first time.Time
	var masters []string
	for i := range r.Events {
		e := &r.Events[i]
		if e.Kind == last.Kind || e.Kind.IsSwitch() && last.Kind.IsSwitch() {
			beats, first = beats+1, earlier(first, e.At)
		}
		if e.To != "" && !slices.Contains(masters, e.To) {
			masters = append(masters, e.To)
		}
	}
	text := fmt.Sprintf("%d times", beats)
	if len(masters) > 0 {
		text += link.AnswerOf(last.Kind.IsSwitch()).Word(" to ", ", connecting to ", "") + link.Join(masters)
	}
	if !first.IsZero() {
		text += fmt.Sprintf(", every %s until %s", link.Span(last.At.Sub(first)/time.Duration(beats-1)), last.At.Format(time.DateTime))
	}
	return text + remarks(link.Event{Cause: last.Cause, Inferred: last.Inferred})
}
