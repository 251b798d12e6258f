package action

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"saltlink/backend/attach"
	"saltlink/backend/internal/wait"
	"saltlink/backend/link"
	"saltlink/internal/list"
	"saltlink/probes/bus"
)

const (
	sendTimeout = 10 * time.Second
	// hopTimeout is what one switch may take on a starved host, besides the time that Salt gives each master.
	hopTimeout = 30 * time.Second
	// signInTime is how long a new link may lack its request socket before it is believed without one.
	signInTime  = 3 * time.Second
	pollEvery   = 20 * time.Millisecond
	longestRest = 2 * time.Second
)

// journey is a move under way.
type journey struct {
	daemon Daemon
	situation
	target int
	// hops is the route, unless the minion goes by chance.
	hops     []hop
	byChance bool
	// moved tells that an event has been sent, so that "refused" would no longer be true.
	moved bool
}

// ending is the outcome of an action.
type ending struct {
	outcome link.Outcome
	// on is where the minion was last seen.
	on, message string
}

func (e *ending) result(plan link.Plan) link.Result {
	result := plan.Result(e.outcome, e.message)
	result.To = e.on
	return result
}

// travel sends one event at a time, and sees where each has led before it sends the next.
func (j *journey) travel(ctx context.Context, plan link.Plan, consent link.Consent, say func(string)) link.Result {
	from, now := j.attachment.Links[0], j.attachment
	for tries := 1; ; tries++ {
		on, failback := now.Links[0], len(j.hops) > 0 && j.hops[0].failback
		say("Leaving " + on.Name)
		landed, stop := j.step(ctx, now, "", func(ctx context.Context) error {
			if failback {
				return j.daemon.Failback(ctx, j.Masters[0].Entry)
			}
			return j.daemon.Disconnect(ctx, j.Masters[on.Master].SaltName())
		})
		if stop != nil {
			return stop.result(plan)
		}
		say("Attached to " + landed.Name)
		if landed.Master == j.target || (j.target == anyOther && landed.Name != from.Name) {
			return verified(ctx, j.daemon, landed.Name, arrival(from.Name, landed.Name), landed.Name).result(plan)
		}
		if why := j.goOn(on, landed, tries, consent); why != "" {
			return j.shortOf(plan, from, landed, why).result(plan)
		}
		now = attach.Attachment{Known: true, Links: []attach.Link{landed}}
	}
}

func arrival(from, to string) string {
	if from == to {
		return "The minion has a new link to " + to + "."
	}
	return fmt.Sprintf("The minion moved from %s and is attached to %s.", from, to)
}

// goOn prepares the next hop, or says why there is none.
func (j *journey) goOn(left, landed attach.Link, tries int, consent link.Consent) string {
	switch {
	case landed.Master == attach.Unlisted:
		return "no configured name leads there"
	case j.byChance && tries >= randomTries:
		return fmt.Sprintf("random_master did not pick the target in %d tries", tries)
	case j.byChance:
		return ""
	case landed.Master == j.hops[0].after.on:
		j.hops = j.hops[1:]
		return ""
	}
	// The order was not the likely one. Go on only with consent, and only where no order can strand the minion.
	unsafe := slices.ContainsFunc(j.configuredOrder(), func(index int) bool {
		return j.prospectOf(index).fate == strands || j.prospectOf(index).doubtful()
	})
	order := without(j.hops[0].after.order, landed.Master)
	j.hops = j.route(rotation{order: append([]int{landed.Master}, order...), on: landed.Master}, j.target)
	if unsafe || j.hops == nil || left.Master == landed.Master || tries > 2*len(j.Masters) ||
		!consent.Accepts(link.RiskViaOtherMasters) {
		return "Salt tried its masters in another order, or the target did not take it in time"
	}
	return ""
}

func (j *journey) shortOf(plan link.Plan, from, landed attach.Link, why string) *ending {
	if landed.Name == from.Name {
		return &ending{link.Failed, landed.Name, fmt.Sprintf("The minion is back on %s: %s.", landed.Name, why)}
	}
	return &ending{
		link.Elsewhere, landed.Name,
		fmt.Sprintf("The minion is attached to %s, not %s: %s.", landed.Name, plan.To, why),
	}
}

// step sends an event and waits for a new link, to the named master or to any.
func (j *journey) step(
	ctx context.Context, before attach.Attachment, name string, send func(context.Context) error,
) (attach.Link, *ending) {
	j.settle(ctx, before.Links)
	sending, cancel := context.WithTimeout(ctx, sendTimeout)
	err := send(sending)
	cancel()
	if err != nil && !errors.Is(err, bus.ErrMaybeDelivered) {
		stop := &ending{link.Refused, namesOf(before), fmt.Sprintf("The event did not reach the minion: %v.", err)}
		if j.moved {
			stop.outcome = link.Elsewhere
		}
		return attach.Link{}, stop
	}
	j.moved = true
	ctx, cancel = context.WithTimeout(ctx, j.patience())
	defer cancel()
	landed, seen, arrived := j.await(ctx, before, name)
	if arrived {
		return landed, nil
	}
	return attach.Link{}, j.explain(seen, before, err)
}

func (j *journey) patience() time.Duration {
	silent := slices.DeleteFunc(j.configuredOrder(), func(index int) bool { return j.prospectOf(index).lands() })
	return hopTimeout + time.Duration(1+3*len(silent))*j.Config.Link.AuthTimeout
}

// await polls until the daemon holds a new link, has signed in there, takes jobs, and still holds that link.
func (j *journey) await(
	ctx context.Context, before attach.Attachment, name string,
) (landed attach.Link, seen link.Observation, arrived bool) {
	var since time.Time
	old := slices.Concat(before.Links, before.Rivals)
	arrived = poll(ctx, func() bool {
		if seen = j.daemon.Look(ctx, link.Links); seen.PID() != j.PID() {
			return true
		}
		now := attach.Of(seen)
		// A socket that has been seen gone may come back with the same ends, where the config fixes the source port.
		old = slices.DeleteFunc(old, func(l attach.Link) bool {
			return now.Known && !holds(now, l) && !slices.ContainsFunc(now.Rivals, sameAs(l))
		})
		fresh, found := list.Find(now.Links, func(l attach.Link) bool {
			return (name == "" || l.Name == name) && !slices.ContainsFunc(old, sameAs(l))
		})
		if !found {
			return false
		}
		if !sameAs(landed)(fresh) {
			since = time.Now()
		}
		landed = fresh
		return (landed.SignedIn || time.Since(since) > signInTime) && j.daemon.AwaitReady(ctx) &&
			holds(attach.Of(j.daemon.Look(ctx, link.Links)), landed)
	})
	return landed, seen, arrived && seen.PID() == j.PID()
}

func (j *journey) explain(seen link.Observation, before attach.Attachment, sendErr error) *ending {
	now := attach.Of(seen)
	switch on := namesOf(now); {
	case !now.Known:
		return &ending{
			link.Unverified, "",
			"The event was sent, and the daemon's sockets no longer tell where it is. See `saltlink check`.",
		}
	case seen.PID() != j.PID():
		return &ending{link.Failed, on, "The daemon ended after the event. See `saltlink check`."}
	case now.Same(before) && sendErr != nil:
		return &ending{
			link.Unverified, on,
			fmt.Sprintf("The minion is still on %s, and may yet act on the event: %v.", orNone(on), sendErr),
		}
	case now.Same(before):
		return &ending{link.Failed, on, fmt.Sprintf("The minion ignored the event, and is still on %s.", orNone(on))}
	case len(now.Links) < max(len(before.Links), 1):
		return &ending{
			link.Failed, on,
			fmt.Sprintf("The minion dropped its link and has not made a new one in %s. See `saltlink check --deep`.",
				link.Span(j.patience())),
		}
	default:
		return &ending{
			link.Unverified, on,
			fmt.Sprintf("The daemon holds a socket to %s, and was not seen to take jobs there. See `saltlink check`.",
				on),
		}
	}
}

func sameAs(a attach.Link) func(attach.Link) bool {
	return func(b attach.Link) bool { return attach.SameSocket(a.Socket, b.Socket) }
}

func holds(attachment attach.Attachment, l attach.Link) bool {
	return slices.ContainsFunc(attachment.Links, sameAs(l))
}

func namesOf(attachment attach.Attachment) string {
	return strings.Join(list.Map(attachment.Links, func(l attach.Link) string { return l.Name }), ", ")
}

// poll returns true as soon as done does, and false when ctx ends.
// It rests for as long as a reading took, so that on a slow host it does not starve the minion that it waits for.
func poll(ctx context.Context, done func() bool) bool {
	for start := time.Now(); !done(); start = time.Now() {
		if !wait.For(ctx, min(max(pollEvery, time.Since(start)), longestRest)) {
			return false
		}
	}
	return true
}
