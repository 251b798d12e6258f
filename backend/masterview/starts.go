package masterview

import (
	"slices"
	"sync"
	"time"

	"saltlink/backend/flap"
	"saltlink/backend/link"
	"saltlink/internal/list"
	"saltlink/probes/bus"
)

const (
	// calmAfter is how long it takes to rule a flap out: three turns of two masters at an interval of 30 s.
	calmAfter = 3 * time.Minute
	// maxStarts bounds the memory that a storm can take. The oldest go first.
	maxStarts = 1 << 18
)

// starts remembers the start events of the latest subscription to the bus.
type starts struct {
	mu     sync.Mutex
	since  time.Time
	events []start
}

type start struct {
	id string
	at time.Time
}

func (s *starts) note(event bus.Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch event.Kind {
	case bus.Subscribed:
		s.since, s.events = event.At, nil
	case bus.Unsubscribed:
		s.since, s.events = time.Time{}, nil
	case bus.Start:
		if len(s.events) == maxStarts {
			s.since, s.events = s.events[0].at, s.events[1:]
		}
		s.events = append(s.events, start{event.ID, event.At})
	default:
	}
}

// count gives the times of each minion's starts, and how long it listened for them, which is 0 without a subscription.
func (s *starts) count(now time.Time) (map[string][]time.Time, time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.since.IsZero() {
		return nil, 0
	}
	s.events = slices.DeleteFunc(s.events, func(e start) bool { return now.Sub(e.at) > flap.Window })
	times := map[string][]time.Time{}
	for _, e := range s.events {
		times[e.id] = append(times[e.id], e.at)
	}
	return times, min(now.Sub(s.since), flap.Window)
}

// countStarts takes each start for a loss. A master misses the starts at other masters, so a pause ends no flap here.
func (m *Minion) countStarts(times []time.Time, listened time.Duration) {
	if listened <= 0 {
		return
	}
	m.Starts, m.PerMinute = new(len(times)), new(float64(len(times))/listened.Minutes())
	var newest flap.Series
	for _, at := range list.Last(times, flap.Least) {
		newest = newest.Add(&link.Event{Kind: link.EventStarted, At: at})
	}
	if flaps := newest.EndsInFlap(flap.Window); flaps || listened >= calmAfter {
		m.Flapping = link.AnswerOf(flaps)
	}
}
