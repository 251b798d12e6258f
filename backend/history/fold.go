package history

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"saltlink/backend/link"
)

const (
	// minRounds is how often a pattern must occur to be folded.
	minRounds = 3
	// maxRound is the longest pattern: a loss and a failover at each of six masters.
	maxRound = 12
)

// Run is one line of a folded list: a single event, or a pattern of events that repeats.
type Run struct {
	// Events is a part of the list that was folded.
	Events []link.Event
	// Rounds is how often the pattern occurs, and 1 for a single event.
	Rounds int
}

// Fold turns each stretch of identical flaps into one run. It copies no event.
func Fold(events []link.Event) []Run {
	var runs []Run
	for len(events) > 0 {
		run := firstRun(events)
		runs, events = append(runs, run), events[len(run.Events):]
	}
	return runs
}

func firstRun(events []link.Event) Run {
	for round := 1; round <= maxRound && round*minRounds <= len(events); round++ {
		if kind := events[round-1].Kind; kind != link.EventLost && !kind.IsSwitch() {
			break
		}
		length := round
		for length < len(events) && sameFlap(&events[length], &events[length-round]) {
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
	return a.Kind == b.Kind && a.From == b.From && a.To == b.To && a.Cause == b.Cause
}

// Kind is the kind of the event, or of the run's last.
func (r Run) Kind() link.EventKind { return r.Events[len(r.Events)-1].Kind }

// String says in a few words what happened, without the time and the kind.
func (r Run) String() string {
	if r.Rounds == 1 {
		return Describe(r.Events[0])
	}
	switches := 0
	var masters []string
	for i := range r.Events {
		if e := &r.Events[i]; e.Kind.IsSwitch() {
			switches++
			if !slices.Contains(masters, e.To) {
				masters = append(masters, e.To)
			}
		}
	}
	last := r.Events[len(r.Events)-1]
	text := fmt.Sprintf("%d times to %s", switches, link.Join(masters))
	if start := r.Events[0].At; !start.IsZero() {
		text += fmt.Sprintf(", every %s until %s", link.Span(last.At.Sub(start)/time.Duration(switches-1)), last.At.Format(time.DateTime))
	}
	return text + remarks(link.Event{Cause: last.Cause, Inferred: last.Inferred})
}

// Describe says in a few words what an event was, without its time and kind.
func Describe(e link.Event) string {
	text := e.Detail
	switch {
	case e.Kind == link.EventFinding:
		text = string(e.Code) + ": " + e.Detail
	case e.Kind == link.EventAction:
	case e.From != "" && e.To != "" && e.From != e.To:
		text = e.From + " -> " + e.To
	case e.From != "" || e.To != "":
		text = cmp.Or(e.To, e.From)
	}
	return strings.TrimSpace(text + remarks(e))
}

func remarks(e link.Event) string {
	var words []string
	if e.Cause != "" && string(e.Cause) != string(e.Kind) {
		words = append(words, string(e.Cause))
	}
	if e.Gap > 0 {
		words = append(words, "gap "+e.Gap.String())
	}
	if e.Inferred {
		words = append(words, "inferred")
	}
	if len(words) == 0 {
		return ""
	}
	return " (" + strings.Join(words, ", ") + ")"
}

// Evidence lists the lines that an event came from or, for an action, its plan and outcome.
func Evidence(e link.Event) []string {
	if e.Record == nil {
		return e.Sources
	}
	lines := slices.Concat(e.Record.Consent.Evidence, e.Record.Plan.Steps)
	if result := e.Record.Result; result != nil {
		lines = append(lines, result.Message)
	}
	return lines
}
