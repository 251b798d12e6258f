package merge

import (
	"slices"
	"sort"
	"time"

	"saltlink/backend/history/internal/source"
	"saltlink/backend/link"
	"saltlink/internal/list"
)

// actionTime is how long an action with no recorded end is taken to have run.
const actionTime = 2 * time.Minute

// attribute names the operator or the guard as the cause of what happened while an action ran.
func attribute(all []*Event) {
	caused := list.Where(all, func(m *Event) bool {
		return m.IsMove() || m.Kind == link.EventStopped || m.Kind == link.EventStarted
	})
	slices.SortStableFunc(caused, func(a, b *Event) int { return a.Began().Compare(b.Began()) })
	for _, action := range all {
		record := action.Details().Record
		if record == nil {
			continue
		}
		end := action.At.Add(actionTime)
		if result := record.Result; result != nil {
			if result.Outcome == link.Refused {
				continue
			}
			end = action.Held.Add(source.Slack)
		}
		// A log with whole seconds, and the process list, put things up to a second early.
		begin := action.At.Add(-time.Second)
		first := sort.Search(len(caused), func(i int) bool { return !caused[i].Began().Before(begin) })
		count := sort.Search(len(caused)-first, func(i int) bool { return caused[first+i].Began().After(end) })
		claim(action, caused[first:first+count])
	}
}

func claim(action *Event, during []*Event) {
	record := action.Details().Record
	cause := link.CauseOperator
	if record.Consent.Guard {
		cause = link.CauseGuard
	}
	verb := record.Plan.Request.Action
	restarts := verb == link.Restart || verb == link.Fix
	// Only so many moves are the action's own: a minion that flaps goes on doing so.
	moves := max(1, len(record.Plan.Route))
	for _, m := range during {
		rounded := m.Began().Nanosecond() == 0
		switch {
		case restarts && !m.IsMove():
			m.Cause = cause
		case !restarts && m.IsMove() && moves > 0 && (rounded || !m.Began().Before(action.At.Add(-time.Millisecond))):
			moves--
			m.Cause = cause
			m.settleKind(verb)
		}
	}
}

func (m *Event) settleKind(verb link.Action) {
	if !m.Guessed || !m.Kind.IsSwitch() {
		return
	}
	m.Kind = source.SwitchKind(m.From, m.To)
	if verb == link.Failback {
		m.MakeFailback()
	}
}
