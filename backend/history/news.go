package history

import (
	"maps"
	"slices"
	"time"

	"saltlink/backend/link"
)

const (
	// settleTime is how long an event that may yet be corrected is held back.
	settleTime = 2 * time.Second
	// failbackTime is how long a failback may take before it is told as a loss.
	failbackTime = 10 * time.Second
)

// News returns the events since the timeline was opened that it has not returned before, oldest first.
// A loss and an inferred switch are held back briefly, until the other witnesses have spoken; an action comes with its outcome.
func (t *Timeline) News() []link.Event {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.told.revision == t.revision && !t.told.waiting {
		return nil
	}
	now := t.now()
	t.told.revision, t.told.waiting = t.revision, false
	maps.DeleteFunc(t.told.events, func(_ string, at time.Time) bool { return now.Sub(at) > 2*recentTime })
	var news []link.Event
	for _, h := range t.recent().happenings {
		for _, event := range appendEvents(nil, h.mark) {
			switch {
			case event.At.Before(t.opened.Truncate(time.Second)) || event.Record != nil && event.Record.Result == nil:
			case unsettled(h, event, now):
				t.told.waiting = true
			case t.told.first(h, event, now):
				news = append(news, event)
			}
		}
	}
	slices.SortStableFunc(news, func(a, b link.Event) int { return a.At.Compare(b.At) })
	return link.Scrub(news)
}

// rewind takes a clock that was set back: what lies ahead of it is old, and what comes from now on is news.
// The caller holds mu.
func (t *Timeline) rewind(now time.Time) {
	if !now.Before(t.opened) {
		return
	}
	for _, h := range t.recent().happenings {
		for _, event := range appendEvents(nil, h.mark) {
			if event.At.Before(t.opened) {
				t.told.first(h, event, t.opened)
			}
		}
	}
	t.opened = now
}

func unsettled(h *happening, event link.Event, now time.Time) bool {
	if h.Kind == link.EventLost && h.Cause == link.CauseFailback {
		return within(now, event.At, failbackTime)
	}
	return (h.Kind == link.EventLost || h.Inferred) && within(now, h.At, settleTime)
}

// told remembers events by their marks, which stay the same while the merged event gains witnesses.
type told struct {
	events   map[string]time.Time
	revision uint64
	waiting  bool
}

// first notes the event and tells whether it is new.
func (t *told) first(h *happening, event link.Event, now time.Time) bool {
	part := " end"
	if event.Kind == link.EventLost {
		part = " loss"
	}
	isNew := true
	for _, m := range h.members {
		if _, seen := t.events[m.Key+part]; seen {
			isNew = false
		}
		t.events[m.Key+part] = now
	}
	return isNew
}
