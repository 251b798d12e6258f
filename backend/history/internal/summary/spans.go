package summary

import (
	"time"

	"saltlink/backend/history/internal/merge"
	"saltlink/backend/history/internal/source"
	"saltlink/backend/history/internal/when"
)

// A span is evidence of where the minion was: on master, or, without on, not there.
type span struct {
	start, end time.Time
	master     string
	on         bool
	// live spans come from the socket table and overrule those of the log.
	live bool
	// gapTo is set on a span between the two ends of a switch. It overrules all others about master and about gapTo.
	gapTo *string
}

func (s span) rulesOut(master string) bool {
	return s.gapTo != nil && (s.master == master || *s.gapTo == master)
}

// spansOf gathers the evidence in entries, which are in order of time.
func spansOf(entries []*source.Entry) []span {
	spans := make([]span, 0, 2*len(entries))
	latest := map[string]*source.Entry{}
	for _, e := range entries {
		switch {
		case e.At.IsZero():
		case e.Kind == source.Stay:
			start, socket := e.At, e.Details().Socket
			// A connection that is seen twice has lasted in between, if it was never seen to be dead.
			before, dead := latest[e.To], latest[""]
			same := before != nil && socket != "" && before.Details().Socket == socket
			if same && (dead == nil || !dead.Held.After(before.Held)) {
				start = when.Earlier(start, before.Held)
			}
			latest[e.To] = e
			spans = append(spans, span{start: start, end: e.Held, master: e.To, on: e.To != "", live: true})
		case e.Source == source.Log:
			spans = append(spans, span{start: e.At, end: e.Held, master: e.To, on: e.IsArrival()})
		}
	}
	return spans
}

func appendGap(spans []span, e *source.Entry) []span {
	if !e.Kind.IsSwitch() || !e.HasGap() {
		return spans
	}
	return append(spans, span{start: e.Left, end: e.At, master: e.From, gapTo: &e.To})
}

// appendLag moves the ends of live stays to where the best source puts the switch: a look notices it only later.
func appendLag(spans []span, m *merge.Event) []span {
	for _, e := range m.Members {
		if e.Source == source.Log || !e.IsMove() || !when.Within(e.At, m.At, source.BlindAfter) {
			continue
		}
		if m.From != m.To {
			spans = append(spans, span{start: m.Left, end: e.At, master: m.From, gapTo: &m.From})
		}
		if e.IsArrival() && e.To == m.To {
			spans = append(spans, span{start: m.At, end: e.At, master: m.To, on: true, live: true})
		}
	}
	return spans
}
