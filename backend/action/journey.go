package action

import (
	"context"
	"fmt"
	"slices"
	"time"

	"saltlink/backend/attach"
	"saltlink/backend/link"
	"saltlink/internal/list"
	"saltlink/probes/bus"
)

// journey is a move under way.
type journey struct {
	engine *Engine
	daemon Daemon
	host   host
	// bus is nil for a daemon that offers none.
	bus *bus.Client
	situation
	request link.Request
	consent link.Consent
	// leaves names the masters whose link ends.
	leaves []string
	target int
	// hops is the route, unless the minion goes by chance.
	hops     []hop
	byChance bool
	// arrivals counts the new links to the target.
	arrivals int
	// moved tells that an event has been sent, so that "refused" would no longer be true.
	moved bool
	// landed is the last new link, or nil after an event that made none.
	landed *attach.Link
	// newSessionKey tells whether the minion authenticated for that link.
	newSessionKey link.Answer

	// waitUntil ends the wait for running jobs, and known holds those seen, by pid.
	waitUntil time.Time
	known     map[int]job
	atRisk    []link.RunningJob

	paused   bool
	schedule bus.ScheduleCopy
	uncopied error
}

// newJourney makes the move of a draft. way sends its events.
func (e *Engine) newJourney(s situation, d *draft, way func(*journey, context.Context, func(string)) *ending) *journey {
	j := &journey{
		engine: e, daemon: e.Daemon, host: hostOf(e.Daemon), bus: busOf(e.Daemon), situation: s, request: d.Request,
		known: map[int]job{},
	}
	d.journey = j
	d.run = func(ctx context.Context, consent link.Consent, say func(string)) link.Result {
		j.consent = consent
		return j.finish(ctx, d.Plan, way(j, ctx, say))
	}
	return j
}

// finish leaves the minion's schedule and hold as they should be, however the move has ended.
func (j *journey) finish(ctx context.Context, plan link.Plan, end *ending) link.Result {
	if j.landed != nil {
		held, err := j.keepHold(ctx, *j.landed, j.consent)
		if err != nil {
			end.outcome, held = link.Failed, fmt.Sprintf(" But the hold could not be changed: %v.", err)
		}
		end.message += held
	}
	end.message += j.putScheduleBack(ctx)
	if len(j.atRisk) > 0 {
		end.message += " The master may not get the return of " +
			link.Join(list.Map(j.atRisk, link.RunningJob.String)) + "."
	}
	result := end.result(plan)
	result.AtRisk = j.atRisk
	return result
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
func (j *journey) travel(ctx context.Context, say func(string)) *ending {
	from, now := j.attachment.Links[0], j.attachment
	for tries := 1; ; tries++ {
		on, failback := now.Links[0], len(j.hops) > 0 && j.hops[0].failback
		say("Leaving " + on.Name)
		landed, stop := j.step(ctx, now, "", say, func(ctx context.Context) error {
			if failback {
				return j.daemon.Failback(ctx, j.Masters[0].Entry)
			}
			return j.daemon.Disconnect(ctx, j.Masters[on.Master].SaltName())
		})
		if stop != nil {
			return stop
		}
		say("Connected to " + landed.Name)
		if landed.Master == j.target || (j.target == anyOther && landed.Name != from.Name) {
			if !j.comeAgain(landed) {
				return j.arrive(ctx, from, landed)
			}
			say("The minion may have an old session key, so it connects again")
		} else if why := j.goOn(on, landed, tries); why != "" {
			return j.shortOf(from, landed, why)
		}
		now = attach.Attachment{Known: true, Links: []attach.Link{landed}}
	}
}

func arrival(from, to string) string {
	if from == to {
		return "The minion has a new connection to " + to + "."
	}
	return fmt.Sprintf("The minion moved from %s and is connected to %s.", from, to)
}

// goOn prepares the next hop, or says why there is none.
func (j *journey) goOn(left, landed attach.Link, tries int) string {
	switch {
	case landed.Master == attach.Unlisted:
		return "no name in the config resolves to it"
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
	j.hops = j.route(j.orderAfter(landed), j.target)
	if unsafe || j.hops == nil || left.Master == landed.Master || tries > 2*len(j.Masters) ||
		!j.consent.Accepts(link.RiskViaOtherMasters) {
		return "Salt tried its masters in another order, or the target did not take it in time"
	}
	return ""
}

// orderAfter is the minion's order once the current hop has led to a listed master.
func (j *journey) orderAfter(landed attach.Link) rotation {
	expected := j.hops[0].after
	if expected.on == landed.Master {
		return expected
	}
	return rotation{order: append([]int{landed.Master}, without(expected.order, landed.Master)...), on: landed.Master}
}

func (j *journey) shortOf(from, landed attach.Link, why string) *ending {
	if landed.Name == from.Name {
		return &ending{link.Failed, landed.Name, fmt.Sprintf("The minion is back on %s: %s.", landed.Name, why)}
	}
	goal := "one of its masters"
	if j.target != anyOther {
		goal = j.Masters[j.target].Entry
	}
	return &ending{
		link.Elsewhere, landed.Name, fmt.Sprintf("The minion is connected to %s, not %s: %s.", landed.Name, goal, why),
	}
}
