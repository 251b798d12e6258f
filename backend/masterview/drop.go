package masterview

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"time"

	"saltlink/backend/fleet"
	"saltlink/backend/internal/wait"
	"saltlink/backend/link"
	"saltlink/internal/list"
	"saltlink/probes/sockets"
)

const (
	// Drop is the action that ends a master's sockets to an address that no longer answers.
	Drop link.Action = "drop"
	// RiskCutOff is that the peer is only cut off for a while.
	// It would not learn of the drop, and be deaf until its keepalive fails.
	RiskCutOff link.RiskName = "cut-off"
	// DefaultSilence is how long a socket must be seen to go unanswered.
	DefaultSilence = 10 * time.Second
)

// Dropping is the plan for one address.
type Dropping struct {
	link.Plan
	doomed []sockets.Served
	// since is when the trial began. Nothing has come over these sockets from then on.
	since time.Time
}

// PlanDrop pings, so that every publish socket has something to deliver, and then watches who fails to take it.
// It plans for each such address, or for those among the given ones.
func (m *Master) PlanDrop(
	ctx context.Context, only []netip.Addr, silence time.Duration, say func(string),
) ([]Dropping, error) {
	if !sockets.CanDestroy {
		return nil, errors.New("sockets can be dropped only on Linux")
	}
	// Without the bus, the ports might be another program's.
	if f := m.gather(ctx); f.running() != link.Yes || !f.bus.Answered {
		return nil, fmt.Errorf("no running master was found for %s, with its bus and its port %d; run saltlink as root",
			m.config.Dir, m.config.PublishPort)
	}
	since := time.Now()
	say("Pinging the minions")
	answered, err := m.ping(ctx)
	if err != nil {
		say("The ping failed, so only sockets that already wait for an answer can be judged: " + err.Error())
	}
	before := m.gather(ctx)
	waiting := slices.DeleteFunc(before.service.Sockets, func(s sockets.Served) bool {
		return s.Health.Unanswered+s.Health.SendQueue == 0 || len(only) > 0 && !slices.Contains(only, s.Remote.Addr())
	})
	if len(waiting) == 0 {
		return nil, errors.Join(before.serviceErr, ctx.Err())
	}
	say(fmt.Sprintf("Watching %s for %s", link.Count(len(waiting), "socket", "sockets"), link.Span(silence)))
	if !wait.For(ctx, silence) {
		return nil, ctx.Err()
	}
	after := m.gather(ctx)
	after.answered = answered
	return after.droppings(waiting, since), after.serviceErr
}

func (f facts) droppings(waiting []sockets.Served, since time.Time) []Dropping {
	var plans []Dropping
	claims, peers, waited := f.claims(), byPeer(f.service.Sockets), byPeer(waiting)
	for _, address := range slices.SortedFunc(maps.Keys(waited), netip.Addr.Compare) {
		doomed, vanished := f.doomed(peers[address], waited[address], since)
		if len(doomed) == 0 {
			continue
		}
		plan := link.Plan{Request: link.Request{Action: Drop}, Host: address.String(), From: address.String()}
		for _, s := range doomed {
			plan.Steps = append(plan.Steps, "Drop the "+f.describe(s, claims).String()+".")
		}
		if why := f.possibleOwners(claims[address], vanished); why != "" {
			why += " If it is only cut off for now, it will not learn of the drop, and receives no jobs until its " +
				"keepalive fails."
			plan.Risks = []link.Risk{{Name: RiskCutOff, Why: why}}
		}
		plans = append(plans, Dropping{link.Scrub(plan), doomed, since})
	}
	return plans
}

func byPeer(all []sockets.Served) map[netip.Addr][]sockets.Served {
	peers := map[netip.Addr][]sockets.Served{}
	for _, s := range all {
		peers[s.Remote.Addr()] = append(peers[s.Remote.Addr()], s)
	}
	return peers
}

// doomed picks, among the sockets to one address, those that waited all along in vain. The master never sends first
// on a request socket, so idle ones go too, but only if the whole address has vanished: behind NAT it may live on.
func (f facts) doomed(peer, waited []sockets.Served, since time.Time) (doomed []sockets.Served, vanished bool) {
	vanished = true
	for _, s := range peer {
		silent := s.Heard >= f.at.Sub(since)
		if silent && dead(s) && slices.ContainsFunc(waited, s.Same) {
			doomed = append(doomed, s)
		} else if !silent || f.publishes(s) {
			vanished = false
		}
	}
	if vanished && len(doomed) > 0 {
		return peer, true
	}
	return doomed, false
}

// possibleOwners says who may still be at the other end, and is empty when nobody can be.
func (f facts) possibleOwners(claimants []string, vanished bool) string {
	suspects := f.keys.Accepted
	if vanished && len(claimants) > 0 {
		suspects = claimants
	}
	switch suspects = list.Where(suspects, func(id string) bool { return !f.answered[id] }); {
	case f.keysErr != nil:
		return "The keys cannot be listed, so any minion may be at the other end."
	case len(suspects) > 0:
		return fmt.Sprintf("A minion that did not answer may be at the other end: %s.", fleet.Some(suspects))
	default:
		return ""
	}
}

// ApplyDrop looks again, drops the sockets if they are all still silent, and sees them gone.
func (m *Master) ApplyDrop(ctx context.Context, d Dropping, consent link.Consent) link.Result {
	if refusal := d.Unconsented(consent); refusal != nil {
		return d.Result(link.Refused, refusal.String())
	}
	service, err := m.serving(ctx)
	if err = errors.Join(err, ctx.Err()); err != nil {
		return d.Result(link.Refused, fmt.Sprintf("The sockets were not checked again: %v.", err))
	}
	now, address := facts{at: time.Now(), config: m.config}, d.doomed[0].Remote.Addr()
	still, _ := now.doomed(byPeer(service.Sockets)[address], d.doomed, d.since)
	left := among(service.Sockets, d.doomed)
	if len(among(still, left)) < len(left) {
		return d.Result(link.Refused, "The plan is out of date: the address answers again.")
	}
	ctx = context.WithoutCancel(ctx)
	for i, s := range left {
		if err := m.destroy(ctx, s); err != nil && i == 0 {
			return d.Result(link.Refused, fmt.Sprintf("Nothing was dropped: %v.", err))
		}
	}
	service, err = m.serving(ctx)
	switch remaining := len(among(service.Sockets, d.doomed)); {
	case err != nil:
		return d.Result(link.Unverified, fmt.Sprintf("The sockets cannot be read any more: %v.", err))
	case remaining > 0:
		return d.Result(link.Failed, fmt.Sprintf("%d of %d sockets are still there.", remaining, len(d.doomed)))
	default:
		return d.Result(link.Succeeded, fmt.Sprintf("%s closed. Sockets that remain to that address: %d.",
			link.Count(len(d.doomed), "socket is", "sockets are"), len(byPeer(service.Sockets)[address])))
	}
}

func among(all, wanted []sockets.Served) []sockets.Served {
	return list.Where(all, func(s sockets.Served) bool { return slices.ContainsFunc(wanted, s.Same) })
}
