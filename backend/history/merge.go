package history

import (
	"cmp"
	"slices"
	"time"

	"saltlink/backend/link"
)

const (
	// slack covers a log that has whole seconds, and a socket that opens before Salt says so.
	slack = 1500 * time.Millisecond
	// startupTime is how far apart the process list and the log can put one daemon's start or end.
	startupTime = 2 * time.Minute
)

// A happening is the marks that tell of one thing, at most one from each witness, and what they come to together.
type happening struct {
	*mark
	members []*mark
	// end is the latest time at which another witness can still put it.
	end time.Time
}

// merge groups the marks, which it sorts and may change, and returns the happenings in order of their beginning.
func merge(marks []*mark, s setup) []*happening {
	slices.SortStableFunc(marks, func(a, b *mark) int { return a.Since.Compare(b.Since) })
	var all, open []*happening
	findings := map[string]*happening{}
	for _, m := range marks {
		if m.Kind == kindStay {
			continue
		}
		open = slices.DeleteFunc(open, func(h *happening) bool { return h.end.Add(slack).Before(m.Since) })
		h := closest(open, m, s)
		if m.Kind == link.EventFinding {
			h = sameFinding(findings[m.trouble()], m)
		}
		if h == nil {
			h = &happening{mark: m}
			all = append(all, h)
			if m.Kind == link.EventFinding {
				findings[m.trouble()] = h
			} else if m.Kind != link.EventAction && !m.At.IsZero() {
				open = append(open, h)
			}
		}
		h.members, h.end = append(h.members, m), later(h.end, reach(m))
	}
	for _, h := range all {
		h.agree(s)
	}
	attribute(all)
	return all
}

// agreed lists what each happening comes to.
func agreed(all []*happening) []*mark {
	marks := make([]*mark, len(all))
	for i, h := range all {
		marks[i] = h.mark
	}
	return marks
}

func reach(m *mark) time.Time {
	switch m.Kind {
	case link.EventStarted, link.EventStopped:
		return m.At.Add(startupTime)
	case link.EventLost, link.EventFinding:
		return m.last()
	default:
		return m.At
	}
}

// closest picks the happening that the mark tells of: the earliest that overlaps it, else one within slack.
func closest(open []*happening, m *mark, s setup) *happening {
	var near *happening
	for _, h := range open {
		if !h.admits(m, s) {
			continue
		}
		if !h.end.Before(m.Since) {
			return h
		}
		near = h
	}
	return near
}

func (h *happening) admits(m *mark, s setup) bool {
	return !slices.ContainsFunc(h.members, func(other *mark) bool { return other.Witness == m.Witness || !alike(other, m, s) })
}

func alike(a, b *mark, s setup) bool {
	switch {
	case a.PID != 0 && b.PID != 0 && a.PID != b.PID:
		return false
	case a.isMove() && b.isMove():
		return s.canBeSame(a.From, b.From)
	case a.isArrival() && b.isArrival():
		return s.canBeSame(a.To, b.To)
	case a.Kind == link.EventLost && b.isArrival():
		return !s.activeActive() || s.canBeSame(a.From, b.To)
	default:
		return a.Kind == b.Kind
	}
}

// trouble identifies what a finding's mark is about.
func (m *mark) trouble() string { return string(m.particulars().Code) + m.From }

// sameFinding returns the earlier happening if the mark is the same finding, seen by another run.
func sameFinding(h *happening, m *mark) *happening {
	if h == nil {
		return nil
	}
	last := h.members[len(h.members)-1]
	together := last.Witness != m.Witness && !h.end.Add(slack).Before(m.At)
	if together || m.Guessed && !last.Ended && last.PID == m.PID {
		return h
	}
	return nil
}

// agree sums the members up. The log has the best times; the live witnesses know what really came about.
func (h *happening) agree(s setup) {
	if len(h.members) == 1 || h.Kind == link.EventFinding {
		return
	}
	members := slices.Clone(h.members)
	slices.SortStableFunc(members, func(a, b *mark) int { return cmp.Compare(weight(b), weight(a)) })
	h.mark = new(*members[0])
	for _, m := range members[1:] {
		h.absorb(m, s)
	}
	if h.Kind == link.EventStarted {
		h.At = h.members[0].At
	}
}

func weight(m *mark) int {
	n := 0
	for _, better := range []bool{m.isArrival(), m.Witness == logWitness, m.isMove()} {
		n *= 2
		if better {
			n++
		}
	}
	return n
}

func (h *happening) absorb(m *mark, s setup) {
	if h.Kind == link.EventConnected && m.isMove() {
		h.From, h.Kind, h.Guessed = m.From, switchKind(m.From, h.To), true
	}
	if h.Inferred && h.isArrival() && m.Witness != logWitness {
		h.confirm(m)
	}
	if !s.knows(h.From) && s.knows(m.From) {
		h.From = m.From
	}
	if h.isArrival() && !s.knows(h.To) && s.knows(m.To) {
		h.To = m.To
	}
	if h.Kind.IsSwitch() && m.Kind.IsSwitch() && h.To == m.To && (h.Guessed && !m.Guessed || h.Kind == link.EventReconnect) {
		h.Kind, h.Guessed = m.Kind, m.Guessed
	}
	if h.Cause == "" || m.Cause == link.CauseOperator || m.Cause == link.CauseClosedStream {
		h.Cause = cmp.Or(m.Cause, h.Cause)
	}
	h.Left = earlier(h.Left, m.Left)
	if h.Kind == link.EventLost {
		h.At = h.Left
	}
	h.Inferred = h.Inferred && m.Inferred
	h.Leaving, h.Sources = union(h.Leaving, m.Leaving), union(h.Sources, m.Sources)
}

// confirm corrects an arrival that the log only hints at, where the socket table still showed no link after it.
func (h *happening) confirm(live *mark) {
	switch {
	case !live.particulars().StillDown.After(h.At):
	case live.isArrival():
		h.At, h.To = live.At, live.To
		if h.From == h.To {
			h.Kind = link.EventReconnect
		}
	case h.isMove():
		h.Kind, h.To, h.Sources = link.EventLost, "", nil
	}
}

func union(lines, more []string) []string {
	lines = slices.Clip(lines)
	for _, line := range more {
		if !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return lines
}
