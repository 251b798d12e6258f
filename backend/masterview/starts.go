package masterview

import (
	"slices"
	"sync"
	"time"

	"saltlink/backend/link"
	"saltlink/probes/bus"
)

const (
	// flapStarts within startWindow make a flap. One or two are a restart, or an operator's failover and failback.
	flapStarts  = 3
	startWindow = 10 * time.Minute
	// calmAfter is how long fewer than that must hold to rule a flap out: three turns of two masters at an interval of 30 s.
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

func (s *starts) follow(events <-chan bus.Event) {
	for event := range events {
		s.note(event)
	}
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

// count gives each minion's starts, and the time that they fell in, which is 0 without a subscription.
func (s *starts) count(now time.Time) (map[string]int, time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.since.IsZero() {
		return nil, 0
	}
	s.events = slices.DeleteFunc(s.events, func(e start) bool { return now.Sub(e.at) > startWindow })
	counts := map[string]int{}
	for _, e := range s.events {
		counts[e.id]++
	}
	return counts, min(now.Sub(s.since), startWindow)
}

func (m *Minion) countStarts(count int, listened time.Duration) {
	if listened <= 0 {
		return
	}
	m.Starts, m.PerMinute = &count, new(float64(count)/listened.Minutes())
	if count >= flapStarts || listened >= calmAfter {
		m.Flapping = link.AnswerOf(count >= flapStarts)
	}
}
