package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"saltlink/backend/flap"
	"saltlink/backend/link"
	"saltlink/internal/list"
)

// fastFlap is the period below which a flap loses jobs all the time.
const fastFlap = 2 * time.Minute

const flapCauses = "Look for a master that restarts, a firewall's idle limit, or a second minion with this id."

type liveFlap struct {
	losses flap.Series
	period time.Duration
}

// inStepWith tells whether most losses come one alive interval, and the time to reconnect, after the one before.
// Where the job also runs as soon as a link is made, a loss may come at once.
func (f *liveFlap) inStepWith(interval time.Duration, runsAtOnce bool) bool {
	const reconnect = 4 * time.Second
	inStep := slices.DeleteFunc(f.losses.Gaps(), func(gap time.Duration) bool {
		atOnce := runsAtOnce && gap <= reconnect
		return !atOnce && (gap < interval*3/4 || gap > interval*5/4+reconnect)
	})
	closed := slices.ContainsFunc(f.losses.Newest(), func(e *link.Event) bool {
		return e.Cause == link.CauseClosedStream
	})
	return interval > 0 && !closed && len(inStep)*4 >= len(f.losses.Gaps())*3
}

func (f *liveFlap) evidence() string {
	if f == nil {
		return ""
	}
	return fmt.Sprintf("%d losses since %s, about one every %s.",
		len(f.losses), f.losses[0].At.Format(time.TimeOnly), link.Span(f.period))
}

func startsAnHour(period time.Duration) string {
	return fmt.Sprintf("That makes about %.0f start events an hour, and each may start a highstate.",
		float64(time.Hour)/float64(max(period, time.Second)))
}

// currentFlap returns the flap that goes on now. A restart ends one, and so does a fix of the alive check's file.
func (s *scene) currentFlap() *liveFlap {
	if s.Process.Daemon == nil {
		return nil
	}
	started, fixed := s.past(s.Process.Daemon.Started), s.past(s.Check.Modified)
	losses := slices.DeleteFunc(flap.Losses(s.Recent.Events), func(e *link.Event) bool {
		return s.past(e.At).IsZero() || e.At.Before(started) || e.At.Before(fixed)
	})
	// An alive check with a long interval drops the link too seldom for the usual window.
	if losses = losses.Current(s.At, max(flap.Window, 4*s.Config.Link.AliveInterval)); losses == nil {
		return nil
	}
	return &liveFlap{losses, losses.Period()}
}

var flapping = rule{
	Code: link.CodeFlapping,
	Meaning: "The connection is lost again and again, and saltlink found no cause. It is critical when that happens " +
		"every two minutes or faster.",
	Seen: "Three or more losses in 15 minutes that no operator or guard caused, in the log or the history. It clears " +
		"when two expected disconnects do not happen. With one master and the default log level, only a running " +
		"console or service sees the losses.",
	Cure: "See each loss in `saltlink history`. " + flapCauses,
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
			Severity: severity, Summary: fmt.Sprintf("The minion loses its connection about every %s, and may lose "+
				"jobs each time.", link.Span(f.period)),
			Evidence: []string{f.evidence(), startsAnHour(f.period)},
		})
	},
}

// PastWrongEnd is for the log of a Windows minion. Where its alive interval is not known, any steady beat will do.
func PastWrongEnd(events []link.Event, interval time.Duration) []link.Finding {
	losses := flap.Losses(events).Latest(max(flap.Window, 4*interval))
	if losses == nil {
		return nil
	}
	f := liveFlap{losses, losses.Period()}
	if !f.inStepWith(cmp.Or(interval, f.period), false) {
		return nil
	}
	return one(link.Finding{
		Code: link.CodeWrongEnd, Severity: link.Warning, Remedy: wrongEnd.advice(unknownMinion()),
		Summary: fmt.Sprintf("This Windows minion drops its connection every %s, as Salt 3006.8, 3006.9 and 3007.1 "+
			"do. Their alive check reads the wrong end of the socket.", link.Span(f.period)),
		Evidence: []string{f.evidence(), "A log cannot prove it. `saltlink check` on the minion can."},
	})
}

func pastFlapping(events []link.Event) []link.Finding {
	losses := flap.Losses(events).Latest(flap.Window)
	if losses == nil {
		return nil
	}
	f := link.Finding{
		Code: link.CodeFlapping, Severity: link.Warning,
		Summary: fmt.Sprintf("The minion lost its connection %d times.", len(losses)),
		Remedy:  "Run `saltlink check`, which finds a faulty alive check. " + flapCauses,
	}
	if first, last := losses[0].At, losses.Last().At; !first.IsZero() {
		every := link.Span(losses.Period())
		f.Summary = fmt.Sprintf("The minion lost its connection %d times, about every %s.", len(losses), every)
		f.Evidence = append(f.Evidence, "from "+first.Format(time.DateTime)+" to "+last.Format(time.DateTime))
	}
	byCheck := len(list.Where(losses, func(e *link.Event) bool { return e.Cause == link.CauseAliveCheck }))
	if byCheck > 0 {
		f.Evidence = append(f.Evidence, fmt.Sprintf("%d of them came right after Salt's alive check", byCheck))
	}
	f.Evidence = append(f.Evidence, losses.Last().Sources...)
	return one(f)
}
