package merge

import (
	"cmp"
	"slices"

	"saltlink/backend/history/internal/source"
	"saltlink/backend/history/internal/when"
	"saltlink/backend/link"
)

// agree sums the members up. The log has the best times; the live sources know what really came about.
func (m *Event) agree(masters source.Masters) {
	if len(m.Members) == 1 || m.Kind == link.EventFinding {
		return
	}
	members := slices.Clone(m.Members)
	slices.SortStableFunc(members, func(a, b *source.Entry) int { return cmp.Compare(weight(b), weight(a)) })
	m.Entry = new(*members[0])
	for _, e := range members[1:] {
		m.absorb(e, masters)
	}
	if m.Kind == link.EventStarted {
		m.At = m.Members[0].At
	}
}

func weight(e *source.Entry) int {
	n := 0
	for _, better := range []bool{e.IsArrival(), e.Source == source.Log, e.IsMove()} {
		n *= 2
		if better {
			n++
		}
	}
	return n
}

func (m *Event) absorb(e *source.Entry, masters source.Masters) {
	if m.Kind == link.EventConnected && e.IsMove() {
		m.From, m.Kind, m.Guessed = e.From, source.SwitchKind(e.From, m.To), true
	}
	if m.Inferred && m.IsArrival() && e.Source != source.Log {
		m.confirm(e)
	}
	if !masters.Knows(m.From) && masters.Knows(e.From) {
		m.From = e.From
	}
	if m.IsArrival() && !masters.Knows(m.To) && masters.Knows(e.To) {
		m.To = e.To
	}
	knowsBetter := m.Guessed && !e.Guessed || m.Kind == link.EventReconnect
	if m.Kind.IsSwitch() && e.Kind.IsSwitch() && m.To == e.To && knowsBetter {
		m.Kind, m.Guessed = e.Kind, e.Guessed
	}
	if m.Cause == "" || e.Cause == link.CauseOperator || e.Cause == link.CauseClosedStream {
		m.Cause = cmp.Or(e.Cause, m.Cause)
	}
	m.Left = when.Earlier(m.Left, e.Left)
	if m.Kind == link.EventLost {
		m.At = m.Left
	}
	m.Inferred = m.Inferred && e.Inferred
	m.LossLines, m.Lines = source.Union(m.LossLines, e.LossLines), source.Union(m.Lines, e.Lines)
}

// confirm corrects an arrival that the log only hints at, where the socket table still showed no link after it.
func (m *Event) confirm(live *source.Entry) {
	switch {
	case !live.Details().StillDown.After(m.At):
	case live.IsArrival():
		m.At, m.To = live.At, live.To
		if m.From == m.To {
			m.Kind = link.EventReconnect
		}
	case m.IsMove():
		m.Kind, m.To, m.Lines = link.EventLost, "", nil
	}
}
