package action

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"saltlink/backend/attach"
	"saltlink/backend/history"
	"saltlink/backend/internal/terms"
	"saltlink/backend/internal/wait"
	"saltlink/backend/link"
	"saltlink/backend/words"
	"saltlink/probes/bus"
	"saltlink/probes/release"
)

// holdTimeout is how long Salt may take, after a switch, to schedule its failback job.
const holdTimeout = 15 * time.Second

// saltFailsBack tells that Salt gives the minion a failback job on any master but its first.
func (s situation) saltFailsBack() bool { return s.Config.Link.Failback && s.startsAliveJob() }

// holdAfter is the hold that the move asks for or carries on, if it were to begin now. Only a failback ends one.
func (s situation) holdAfter(request link.Request) *link.Term {
	switch {
	case request.Hold && request.HoldFor > 0:
		return &link.Term{Since: time.Now(), Until: time.Now().Add(request.HoldFor.Duration())}
	case request.Hold:
		return &link.Term{Since: time.Now()}
	case s.snapshot.Hold != nil && request.Action != link.Failback:
		return new(s.snapshot.Hold.Term)
	default:
		return nil
	}
}

// planReturn covers the way back: unless it is held, Salt takes the minion to its first master, which is then a
// target like any other.
func (s situation) planReturn(d *draft, target int) *link.Refusal {
	first, hold := s.Masters[0], s.holdAfter(d.Request)
	switch {
	case target == 0 && s.snapshot.Hold != nil:
		d.Steps = append(d.Steps, "This ends the hold, which was set by "+s.snapshot.Hold.Who+".")
	case target == 0 && hold != nil:
		d.Steps = append(d.Steps, "No hold is set: nothing fails back from the first master.")
	case hold != nil:
		d.Steps = append(d.Steps, "The minion is then held there "+words.HoldEnd(*hold, time.Now())+
			". Neither Salt nor the guard fails it back. A restart of the minion ends the hold.")
	}
	if !s.saltFailsBack() || target == 0 || d.Request.Action == link.Reconnect || hold != nil && hold.Until.IsZero() {
		return nil
	}
	switch p := s.prospectOf(0); {
	case first.Probe != nil && !first.Probe.Answered:
		if hold == nil {
			d.Steps = append(d.Steps,
				"master_failback will bring the minion back to "+first.Entry+" once that answers again.")
		}
	case hold != nil && p.fate == strands:
		d.risk(link.RiskWillFailBack, "When the hold ends, the minion returns to "+first.Entry+". Now, "+p.why+".")
	case hold != nil:
	case p.fate == strands:
		refusal := p.refusal("master_failback would bring the minion back to " + first.Entry + ". ")
		refusal.Instead = "`saltlink failover --hold` keeps it away. " + p.instead
		return refusal
	default:
		if p.doubtful() {
			d.doubt(p.why)
		}
		delay := "about " + link.Span(s.Config.Link.FailbackInterval)
		if s.SaltHas(release.RunsNewJobsAtOnce) {
			delay = "seconds, since this release does not wait for master_failback_interval"
		}
		d.risk(link.RiskWillFailBack, fmt.Sprintf(
			"master_failback is on, so the minion will return to %s by itself within %s. A hold prevents that.",
			first.Entry, delay))
	}
	return nil
}

// blockFailback keeps the failback job that the next switch makes from running before it can be held.
// Where that fails, keepHold sees the minion come back.
func (j *journey) blockFailback(ctx context.Context) {
	if j.bus == nil || !j.saltFailsBack() || j.holdAfter(j.request) == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, shortJob)
	defer cancel()
	asked := time.Now().Add(-time.Second)
	if j.bus.BlockFailback(ctx, j.patience()-hopTimeout/2) == nil {
		poll(ctx, func() bool {
			return slices.ContainsFunc(j.jobs(ctx), func(b job) bool {
				return b.blocksFailback() && b.started.After(asked)
			})
		})
	}
}

// keepHold sets or ends the hold of a minion that has landed, and says so.
func (j *journey) keepHold(ctx context.Context, on attach.Link, consent link.Consent) (string, error) {
	kept, term := terms.Dir(j.engine.StateDir), j.holdAfter(j.request)
	if on.Master <= 0 || !term.Lasts(time.Now()) {
		if j.Hold == nil {
			return "", nil
		}
		return "", kept.SetHold(j.Config.Key(), nil)
	}
	if j.request.Hold {
		if term.Who = history.Operator(); consent.Guard {
			term.Who = "the guard"
		}
	}
	err := errors.Join(kept.SetHold(j.Config.Key(), &link.Hold{Term: *term, Master: on.Name, PID: j.PID()}),
		j.holdFailbackJob(ctx, *term))
	if !holds(attach.Of(j.daemon.Look(ctx, link.Links)), on) {
		err = errors.New("the minion has left " + on.Name + " again")
	}
	return " It is held there " + words.HoldEnd(*term, time.Now()) + ".", err
}

// holdFailbackJob watches the job for a moment, since the switch may put an old one in its place first.
func (j *journey) holdFailbackJob(ctx context.Context, term link.Term) (err error) {
	if j.bus == nil || !j.saltFailsBack() {
		return nil
	}
	polling, cancel := context.WithTimeout(ctx, holdTimeout)
	defer cancel()
	heldAt := time.Now()
	for rest := time.Duration(0); wait.For(polling, rest); rest = scheduleRest {
		var span time.Duration
		if !term.Until.IsZero() {
			span = max(time.Until(term.Until), time.Millisecond)
		}
		var wasHeld bool
		if wasHeld, err = j.bus.HoldFailback(ctx, span); !wasHeld {
			heldAt = time.Now()
		}
		if time.Since(heldAt) > youngLink || err != nil && !errors.Is(err, bus.ErrNotScheduled) {
			break
		}
	}
	return err
}
