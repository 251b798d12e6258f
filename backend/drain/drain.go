// Package drain plans to move minions off the master on this host, by the same guarded failover as any other.
package drain

import (
	"context"
	"net/netip"
	"slices"

	"saltlink/backend/fleet"
	"saltlink/backend/link"
	"saltlink/internal/list"
)

// atOnce bounds the minions in one rehearsing job. Each rehearsal costs every master a sign-in.
const atOnce = 200

// Minion is one that is reached through this master's own jobs, so that a return shows it to be on this master.
type Minion interface {
	link.Minion
	ID() string
	Look(ctx context.Context, depth link.Depth) (link.Snapshot, error)
	Answers(ctx context.Context) link.Answer
	Refusal(request link.Request, reason string) link.Plan
}

// Master is the one to be drained.
type Master interface {
	Absent(ctx context.Context, present map[string]bool) map[string]bool
	Reaches(ctx context.Context) func(address netip.Addr, port int) bool
}

// Plan is a failover of each minion that is, or may be, on the master.
type Plan struct {
	fleet.Plan
	// Absent names the minions that match the target, and are not on this master.
	Absent []string
	// Returning names those that master_failback would bring back to it.
	Returning []string
}

// Prepare is PrepareRequest for moves to the named master.
//
// Deprecated: Use PrepareRequest.
func Prepare[M Minion](ctx context.Context, master Master, minions []M, to string) Plan {
	return PrepareRequest(ctx, master, minions, link.Request{To: to})
}

// PrepareRequest rehearses the request as a failover of each minion, and changes nothing.
func PrepareRequest[M Minion](ctx context.Context, master Master, minions []M, request link.Request) Plan {
	request.Action = link.Failover
	reaches := master.Reaches(ctx)
	views := list.MapAtOnce(len(minions), minions, func(minion M) sighting {
		snapshot, err := minion.Look(ctx, link.Quick)
		return sighting{snapshot, err, minion, reaches}
	})
	present := map[string]bool{}
	for _, s := range views {
		if s.err == nil {
			present[s.minion.ID()] = true
		}
	}
	plan := Plan{Plan: fleet.Plan{Request: request}}
	absent := master.Absent(ctx, present)
	views = slices.DeleteFunc(views, func(s sighting) bool {
		if absent[s.minion.ID()] {
			plan.Absent = append(plan.Absent, s.minion.ID())
		}
		return absent[s.minion.ID()]
	})
	for batch := range slices.Chunk(views, atOnce) {
		plan.Members = append(plan.Members, list.MapAtOnce(atOnce, batch, func(s sighting) fleet.Member {
			return fleet.Member{Minion: leaving{s.minion, s}, Plan: s.plan(ctx, request)}
		})...)
	}
	for i, s := range views {
		if plan.Members[i].Plan.Refusal == nil && s.failback(plan.Members[i].Plan) != "" {
			plan.Returning = append(plan.Returning, s.minion.ID())
		}
	}
	return plan
}

// leaving adds the master's own proof to a failover: the minion no longer answers it.
type leaving struct {
	link.Minion
	seen sighting
}

func (l leaving) Apply(
	ctx context.Context, plan link.Plan, consent link.Consent, progress func(link.Step),
) link.Result {
	result := l.Minion.Apply(ctx, plan, consent, progress)
	if result.Outcome != link.Succeeded {
		return result
	}
	failback := l.seen.failback(plan)
	switch answers := l.seen.minion.Answers(context.WithoutCancel(ctx)); {
	case answers == link.Yes && failback != "":
		result.Outcome, result.Message = link.Failed, result.Message+" It already answers this master again: "+failback
	case answers == link.Yes:
		result.Outcome = link.Failed
		result.Message += " Yet it still answers this master, which that name may lead to as well."
	case answers == link.Unsure:
		result.Outcome = link.Unverified
		result.Message += " Whether it still answers this master could not be tried."
	case failback != "":
		result.Message += " " + failback
	}
	return result
}
