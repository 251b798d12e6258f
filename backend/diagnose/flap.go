package diagnose

import (
	"fmt"
	"slices"
	"time"

	"saltlink/backend/link"
	"saltlink/probes/install"
)

const (
	// flapLosses within flapWindow make a flap.
	flapLosses = 3
	flapWindow = 15 * time.Minute
	// fastFlap is the period below which a flap loses jobs all the time.
	fastFlap = 2 * time.Minute
)

// flap is a run of losses that nobody asked for.
type flap struct {
	losses []link.Event
	// period is the median time between them.
	period time.Duration
}

// flapOf takes the unforced losses among events that are in order of time. It returns nil when they are too few.
func flapOf(events []link.Event) *flap {
	losses := slices.DeleteFunc(slices.Clone(events), func(e link.Event) bool {
		return e.Kind != link.EventLost || e.At.IsZero() || e.Cause == link.CauseOperator || e.Cause == link.CauseGuard || e.Cause == link.CauseFailback
	})
	// The links of an active-active minion that fall together are one loss.
	losses = slices.CompactFunc(losses, func(a, b link.Event) bool { return a.From != b.From && b.At.Sub(a.At).Abs() < 300*time.Millisecond })
	if len(losses) < flapLosses {
		return nil
	}
	f := &flap{losses: losses}
	gaps := f.gaps()
	slices.Sort(gaps)
	f.period = max(gaps[len(gaps)/2], time.Millisecond)
	return f
}

func (f *flap) gaps() []time.Duration {
	gaps := make([]time.Duration, len(f.losses)-1)
	for i := range gaps {
		gaps[i] = f.losses[i+1].At.Sub(f.losses[i].At)
	}
	return gaps
}

func (f *flap) last() link.Event { return f.losses[len(f.losses)-1] }

// inStepWith tells whether most losses come one alive interval, and the time to reconnect, after the one before.
// From 3008 on the job also runs as soon as a link is made, so there a loss may come at once.
func (f *flap) inStepWith(interval time.Duration, release install.Version) bool {
	const reconnect = 4 * time.Second
	gaps := f.gaps()
	inStep := slices.DeleteFunc(slices.Clone(gaps), func(gap time.Duration) bool {
		atOnce := release.Major() >= 3008 && gap <= reconnect
		return !atOnce && (gap < interval*3/4 || gap > interval*5/4+reconnect)
	})
	closed := slices.ContainsFunc(f.losses, func(e link.Event) bool { return e.Cause == link.CauseClosedStream })
	return interval > 0 && !closed && len(inStep)*4 >= len(gaps)*3
}

func (f *flap) evidence() string {
	if f == nil {
		return ""
	}
	return fmt.Sprintf("%d losses since %s, about one every %s.", len(f.losses), f.losses[0].At.Format(time.TimeOnly), link.Span(f.period))
}

// startsAnHour words the cost of losing the link once a period.
func startsAnHour(period time.Duration) string {
	return fmt.Sprintf("That makes about %.0f start events an hour, and each may set off a highstate.", float64(time.Hour)/float64(max(period, time.Second)))
}

// flap returns the flap that is going on now. One is over when it misses two beats, or when its cause has been mended.
func (s *scene) flap() *flap {
	if s.Process.Daemon == nil {
		return nil
	}
	since := slices.MaxFunc([]time.Time{s.At.Add(-max(flapWindow, 4*s.Config.Link.AliveInterval)), s.Process.Daemon.Started, s.mended()}, time.Time.Compare)
	f := flapOf(slices.DeleteFunc(slices.Clone(s.Recent.Events), func(e link.Event) bool { return e.At.Before(since) }))
	if f == nil || s.At.Sub(f.last().At) > f.period*5/2+5*time.Second {
		return nil
	}
	return f
}

// mended is when the file of the alive check last changed. A time far ahead is a wrong clock's.
func (s *scene) mended() time.Time {
	if s.Check.Modified.After(s.At.Add(time.Minute)) {
		return time.Time{}
	}
	return s.Check.Modified
}

var flapping = rule{
	Code:    link.CodeFlapping,
	Meaning: "The link is lost again and again, for no cause that could be named. It is critical when that happens every two minutes or faster.",
	Seen: "Three or more losses in 15 minutes that no operator or guard caused, in the log or the history. It is over when two beats are missed. " +
		"With one master and the default log level, only a running console or service sees the losses.",
	Cure: "`saltlink history` shows each loss and its cause. Look for a master that restarts, a firewall's idle limit, or a second minion with the same id.",
	find: func(s *scene) []link.Finding {
		f := s.flap()
		if f == nil {
			return nil
		}
		severity := link.Warning
		if f.period <= fastFlap {
			severity = link.Critical
		}
		return one(link.Finding{
			Severity: severity, Summary: fmt.Sprintf("The minion loses its link about every %s.", link.Span(f.period)),
			Evidence: []string{f.evidence(), startsAnHour(f.period)},
			Remedy:   "See each loss in `saltlink history`. Look for a master that restarts, a firewall's idle limit, or a second minion with this id.",
		})
	},
}
