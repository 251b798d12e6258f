package dispatch

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"saltlink/backend/diagnose"
	"saltlink/backend/link"
	"saltlink/internal/list"
)

// maxBacklog bounds the events kept for a reader that has stalled.
const maxBacklog = 10_000

var ErrNoAnswer = errors.New("the saltlink there sent no answer")

// Host is the near side's name for a far host, which calls itself local, and the way to it.
type Host link.Target

func (h Host) Unreachable(why error) link.Snapshot {
	return diagnose.Unreachable(h.Host, link.Clean(why.Error()), time.Now())
}

func (h Host) Snapshot(a Answer, err error) link.Snapshot {
	if err != nil || a.Snapshot == nil {
		return h.Unreachable(cmp.Or(err, ErrNoAnswer))
	}
	snapshot := *a.Snapshot
	if snapshot.Host = h.Host; snapshot.Status.Rank() < 0 {
		snapshot.Status = link.StatusUnknown
	}
	return link.Aim(link.Target(h), snapshot)
}

// Observation reads the outcome of an Observe. A failure is its one fact.
func (h Host) Observation(a Answer, err error) link.Observation {
	if err != nil || a.Observation == nil {
		a.Observation = &link.Observation{At: time.Now(), Unreachable: link.Clean(cmp.Or(err, ErrNoAnswer).Error())}
	}
	seen := *a.Observation
	seen.Host = h.Host
	return link.Aim(link.Target(h), seen)
}

// Plan reads the outcome of a Plan. With an error, it holds only the request and the host.
func (h Host) Plan(request link.Request, a Answer, err error) (link.Plan, error) {
	plan := link.Plan{Request: link.Scrub(request)}
	switch {
	case err != nil:
	case a.Plan == nil:
		err = ErrNoAnswer
	// The fix of a finding may be another action.
	case a.Plan.Request != plan.Request && (request.Action != link.Fix || a.Plan.Request.Action == link.Fix):
		err = errors.New("it answered with the plan of another action, as an older saltlink does for --hold and --wait")
	default:
		plan = *a.Plan
	}
	plan.Host = h.Host
	return link.Aim(link.Target(h), plan), err
}

func (h Host) History(a Answer) link.History { return link.Aim(link.Target(h), a.History) }

func (h Host) Result(result link.Result) link.Result {
	result.Host = h.Host
	return link.Aim(link.Target(h), result)
}

// Vet makes the order of an Apply, and its result if the near side refuses it.
// A refused order is sent all the same, to be recorded.
func Vet(ctx context.Context, plan link.Plan, consent link.Consent, readOnly bool) (o Order, refused *link.Result) {
	switch o = (Order{plan, consent}); {
	case readOnly:
		o = o.Refused(link.ReadOnlyRefusal())
	case ctx.Err() != nil && plan.Unconsented(consent) == nil:
		o = o.Refused(&link.Refusal{Reason: "Cancelled before anything was changed."})
	}
	if refusal := o.Plan.Unconsented(o.Consent); refusal != nil {
		refused = new(link.Scrub(plan.Result(link.Refused, refusal.String())))
	}
	return o, refused
}

// Refused also drops the consent, so that the order does nothing even where its refusal is not heeded.
func (o Order) Refused(why *link.Refusal) Order {
	o.Plan.Refusal = why
	return Order{Plan: o.Plan}
}

// Post replaces an update that the reader has not taken, keeping its events. With one caller at a time, it never waits.
func Post(updates chan link.Update, update link.Update) {
	select {
	case unread := <-updates:
		update.Events = slices.Concat(list.Last(unread.Events, maxBacklog), update.Events)
	default:
	}
	updates <- update
}
