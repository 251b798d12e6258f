// Package flap defines a flap: when a minion's losses make one, what its period is, and when it is over.
// The live diagnosis, the history and the view from a master all ask it.
package flap

import (
	"slices"
	"time"

	"saltlink/backend/link"
)

const (
	// Least losses within Window make a flap. Fewer are a restart, or a failover and the way back.
	Least = 3
	// Window also bounds the losses that a period rests on.
	Window = 15 * time.Minute
	// together is how soon after one another the links of an active-active minion fall when they have one cause.
	together = 300 * time.Millisecond
)

// Series lists the times that a minion lost its link, oldest first. Any event that shows a loss will do, such as
// the start that follows it.
type Series []*link.Event

// Losses lists the losses among the events that no operator, guard or failback caused.
func Losses(events []link.Event) Series {
	s := make(Series, 0, len(events)/2)
	for i := range events {
		e := &events[i]
		asked := e.Cause == link.CauseOperator || e.Cause == link.CauseGuard || e.Cause == link.CauseFailback
		if e.Kind == link.EventLost && !asked {
			s = s.Add(e)
		}
	}
	return s
}

// Add appends an event. Links to different masters that fall together are one loss, and the last stands for all.
func (s Series) Add(e *link.Event) Series {
	if len(s) > 0 && !e.At.IsZero() && e.From != s.Last().From && apart(s.Last(), e) < together {
		s = s[:len(s)-1]
	}
	return append(s, e)
}

// Last returns the newest event.
func (s Series) Last() *link.Event { return s[len(s)-1] }

// EndsInFlap tells whether the newest losses are close enough to make a flap. Losses with no time count as close.
func (s Series) EndsInFlap(window time.Duration) bool {
	return len(s) >= Least && apart(s[len(s)-Least], s.Last()) <= window
}

// Latest returns the losses of the newest flap, or nil.
func (s Series) Latest(window time.Duration) Series {
	for len(s) > 0 && !s.EndsInFlap(window) {
		s = s[:len(s)-1]
	}
	if len(s) == 0 {
		return nil
	}
	end := len(s)
	for s[:end-1].EndsInFlap(window) {
		end--
	}
	return s[end-Least:]
}

// Current returns the losses of the flap that goes on now, or nil. A flap is over once it misses two losses.
func (s Series) Current(now time.Time, window time.Duration) Series {
	s = s.Latest(window)
	if s == nil || now.Sub(s[len(s)-Least].At) > window || now.Sub(s.Last().At) > s.Period()*5/2+5*time.Second {
		return nil
	}
	return s
}

// Newest returns the losses that the period rests on: those of the last Window, and no fewer than Least.
// So a reader of the log's end and a reader of all of it find the same period.
func (s Series) Newest() Series {
	first := max(0, len(s)-Least)
	for first > 0 && !s[first-1].At.IsZero() && apart(s[first-1], s.Last()) <= Window {
		first--
	}
	return s[first:]
}

// Gaps lists the times between the newest losses, shortest first.
func (s Series) Gaps() []time.Duration {
	s = s.Newest()
	var gaps []time.Duration
	for i := 1; i < len(s); i++ {
		gaps = append(gaps, apart(s[i-1], s[i]))
	}
	slices.Sort(gaps)
	return gaps
}

// Period is the median of the gaps, in whole seconds from 3 s on. It is 0 where the losses have no times.
func (s Series) Period() time.Duration {
	gaps := s.Gaps()
	if len(gaps) == 0 {
		return 0
	}
	period := gaps[len(gaps)/2]
	if period >= 3*time.Second {
		return period.Round(time.Second)
	}
	return period
}

// apart has no sign, since a log's clock can go back.
func apart(a, b *link.Event) time.Duration { return a.At.Sub(b.At).Abs() }
