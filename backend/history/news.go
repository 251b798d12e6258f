package history

import (
	"maps"
	"time"

	"saltlink/backend/history/internal/merge"
	"saltlink/backend/history/internal/source"
	"saltlink/backend/link"
)

// failbackTime is how long a failback may take before it is told as a loss.
const failbackTime = 10 * time.Second

// News returns the events since the timeline was opened that it has not returned before, oldest first.
// A loss and an inferred switch are held back briefly, until the other sources have spoken.
// An action comes with its outcome.
func (t *Timeline) News() []link.Event {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.reported.revision == t.revision && !t.reported.waiting {
		return nil
	}
	now := t.now()
	t.reported.revision, t.reported.waiting = t.revision, false
	maps.DeleteFunc(t.reported.events, func(_ string, at time.Time) bool { return now.Sub(at) > 2*recentTime })
	var news []link.Event
	for _, m := range t.recent().merged {
		for _, event := range merge.Append(nil, m.Entry) {
			switch {
			case event.At.Before(t.opened.Truncate(time.Second)) || event.Record != nil && event.Record.Result == nil:
			case unsettled(m, event, now):
				t.reported.waiting = true
			case t.reported.first(m, event, now):
				news = append(news, event)
			}
		}
	}
	return link.Scrub(merge.InOrder(news))
}

// rewind takes a clock that was set back: what lies ahead of it is old, and what comes from now on is news.
// The caller holds mu.
func (t *Timeline) rewind(now time.Time) {
	if !now.Before(t.opened) {
		return
	}
	for _, m := range t.recent().merged {
		for _, event := range merge.Append(nil, m.Entry) {
			if event.At.Before(t.opened) {
				t.reported.first(m, event, t.opened)
			}
		}
	}
	t.opened = now
}

func unsettled(m *merge.Event, event link.Event, now time.Time) bool {
	if m.Kind == link.EventLost && m.Cause == link.CauseFailback {
		return source.Within(now, event.At, failbackTime)
	}
	return (m.Kind == link.EventLost || m.Inferred) && source.Within(now, m.At, source.SettleTime)
}

// reported remembers events by their entries, which stay the same while the merged event gains sources.
type reported struct {
	events   map[string]time.Time
	revision uint64
	waiting  bool
}

// first notes the event and tells whether it is new.
func (r *reported) first(m *merge.Event, event link.Event, now time.Time) bool {
	part := " end"
	if event.Kind == link.EventLost {
		part = " loss"
	}
	isNew := true
	for _, e := range m.Members {
		if _, seen := r.events[e.Key+part]; seen {
			isNew = false
		}
		r.events[e.Key+part] = now
	}
	return isNew
}
