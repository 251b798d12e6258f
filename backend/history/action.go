package history

import (
	"slices"
	"sort"
	"time"

	"saltlink/backend/link"
)

// actionTime is how long an action with no recorded end is taken to have run.
const actionTime = 2 * time.Minute

// Intent is an action that is on record and has no outcome yet.
type Intent struct {
	timeline *Timeline
	mark     *mark
}

// Begin records an action, refused ones too, before it is applied. The error says why the record is only in memory;
// the intent is usable all the same.
func (t *Timeline) Begin(record link.Record) (*Intent, error) {
	t.mu.Lock()
	m := t.live.note(mark{Kind: link.EventAction, At: t.now(), From: record.Plan.From, To: record.Plan.To, Particulars: &Particulars{Record: &record}})
	t.acted = true
	t.announce()
	t.mu.Unlock()
	return &Intent{t, m}, t.save()
}

// Finish records the outcome. The error says why it is only in memory.
func (i *Intent) Finish(result link.Result) error {
	t := i.timeline
	t.mu.Lock()
	record := *i.mark.particulars().Record
	record.Result = &result
	i.mark.Particulars, i.mark.Held = &Particulars{Record: &record}, t.now()
	t.live.changes++
	t.announce()
	t.mu.Unlock()
	return t.save()
}

// attribute names the operator or the guard as the cause of what happened while an action ran.
func attribute(all []*happening) {
	var caused []*happening
	for _, h := range all {
		if h.isMove() || h.Kind == link.EventStopped || h.Kind == link.EventStarted {
			caused = append(caused, h)
		}
	}
	slices.SortStableFunc(caused, func(a, b *happening) int { return a.began().Compare(b.began()) })
	for _, action := range all {
		record := action.particulars().Record
		if record == nil {
			continue
		}
		end := action.At.Add(actionTime)
		if result := record.Result; result != nil {
			if result.Outcome == link.Refused {
				continue
			}
			end = action.Held.Add(slack)
		}
		// A log with whole seconds, and the process list, put things up to a second early.
		first := sort.Search(len(caused), func(i int) bool { return !caused[i].began().Before(action.At.Add(-time.Second)) })
		count := sort.Search(len(caused)-first, func(i int) bool { return caused[first+i].began().After(end) })
		claim(action, caused[first:first+count])
	}
}

func (h *happening) began() time.Time { return earlier(h.Left, h.At) }

func claim(action *happening, during []*happening) {
	record := action.particulars().Record
	cause := link.CauseOperator
	if record.Consent.Guard {
		cause = link.CauseGuard
	}
	verb := record.Plan.Request.Action
	restarts := verb == link.Restart || verb == link.Fix
	// Only so many moves are the action's own: a minion that flaps goes on doing so.
	moves := max(1, len(record.Plan.Route))
	for _, h := range during {
		rounded := h.began().Nanosecond() == 0
		switch {
		case restarts && !h.isMove():
			h.Cause = cause
		case !restarts && h.isMove() && moves > 0 && (rounded || !h.began().Before(action.At.Add(-time.Millisecond))):
			moves--
			h.Cause = cause
			h.settleKind(verb)
		}
	}
}

func (h *happening) settleKind(verb link.Action) {
	if !h.Guessed || !h.Kind.IsSwitch() {
		return
	}
	h.Kind = switchKind(h.From, h.To)
	if verb == link.Failback {
		markFailback(h.mark)
	}
}
