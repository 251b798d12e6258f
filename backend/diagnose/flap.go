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
	losses []*link.Event
	// gaps are the times between them, shortest first, and period is their median.
	gaps   []time.Duration
	period time.Duration
}

func unforcedLoss(e *link.Event) bool {
	return e.Kind == link.EventLost && e.Cause != link.CauseOperator && e.Cause != link.CauseGuard
}

// flapOf takes two or more losses, oldest first.
func flapOf(losses []*link.Event) *flap {
	gaps := make([]time.Duration, len(losses)-1)
	for i := range gaps {
		gaps[i] = losses[i+1].At.Sub(losses[i].At).Abs()
	}
	slices.Sort(gaps)
	return &flap{losses, gaps, gaps[len(gaps)/2]}
}

func (f *flap) last() *link.Event { return f.losses[len(f.losses)-1] }

// inStepWith tells whether most losses come one alive interval, and the time to reconnect, after the one before.
// From 3008 on the job also runs as soon as a link is made, so there a loss may come at once.
func (f *flap) inStepWith(interval time.Duration, release install.Version) bool {
	const reconnect = 4 * time.Second
	inStep := slices.DeleteFunc(slices.Clone(f.gaps), func(gap time.Duration) bool {
		atOnce := release.Major() >= 3008 && gap <= reconnect
		return !atOnce && (gap < interval*3/4 || gap > interval*5/4+reconnect)
	})
	closed := slices.ContainsFunc(f.losses, func(e *link.Event) bool { return e.Cause == link.CauseClosedStream })
	return interval > 0 && !closed && len(inStep)*4 >= len(f.gaps)*3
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

// currentFlap returns the flap that is going on now. One is over when it misses two beats, or when the alive check's file has been mended.
func (s *scene) currentFlap() *flap {
	if s.Process.Daemon == nil {
		return nil
	}
	window := max(flapWindow, 4*s.Config.Link.AliveInterval)
	since := slices.MaxFunc([]time.Time{s.At.Add(-window), s.past(s.Process.Daemon.Started), s.past(s.Check.Modified)}, time.Time.Compare)
	var losses []*link.Event
	for i := range s.Recent.Events {
		if e := &s.Recent.Events[i]; unforcedLoss(e) && e.Cause != link.CauseFailback && !s.past(e.At).Before(since) {
			losses = append(losses, e)
		}
	}
	// The links of an active-active minion that fall together are one loss.
	losses = slices.CompactFunc(losses, func(a, b *link.Event) bool { return a.From != b.From && b.At.Sub(a.At).Abs() < 300*time.Millisecond })
	if len(losses) < flapLosses {
		return nil
	}
	f := flapOf(losses)
	if s.At.Sub(f.last().At) > f.period*5/2+5*time.Second {
		return nil
	}
	return f
}

var flapping = rule{
	Code:    link.CodeFlapping,
	Meaning: "The link is lost again and again, for no cause that could be named. It is critical when that happens every two minutes or faster.",
	Seen: "Three or more losses in 15 minutes that no operator or guard caused, in the log or the history. It is over when two beats are missed. " +
		"With one master and the default log level, only a running console or service sees the losses.",
	Cure: "`saltlink history` shows each loss and its cause. Look for a master that restarts, a firewall's idle limit, or a second minion with the same id.",
	find: func(s *scene) []link.Finding {
		f := s.flap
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
