// Package action plans, applies and verifies what saltlink does to a minion.
// The console, the commands and the guard all act through it.
package action

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"saltlink/backend/history"
	"saltlink/backend/link"
	"saltlink/probes/resources"
)

// Daemon is the minion as an action meets it.
type Daemon interface {
	Look(ctx context.Context, depth link.Depth) link.Observation
	// Deprecated: the engine calls Look with link.Links.
	Glance(ctx context.Context) link.Observation
	// AwaitReady waits until a daemon with a new link takes jobs, and tells whether its loop answered.
	AwaitReady(ctx context.Context) bool
	// Disconnect and Failback send the events that move it.
	Disconnect(ctx context.Context, master string) error
	Failback(ctx context.Context, master string) error
	// SaveEvidence writes an incident report and returns its path.
	SaveEvidence(ctx context.Context) (string, error)
}

// host is what a move reads of the daemon's processes and files.
type host interface {
	readJobs(ctx context.Context, seen link.Observation) ([]job, error)
	watchJobs(ctx context.Context, seen link.Observation) (stop func() []resources.JobFile)
	watchSignIn(ctx context.Context, seen link.Observation) signInWatch
}

// ownHost is the one on which this program runs.
type ownHost struct{}

// hostOf lets a simulated daemon bring a host of its own.
func hostOf(daemon Daemon) host {
	if simulated, is := daemon.(host); is {
		return simulated
	}
	return ownHost{}
}

// Engine acts on one minion.
type Engine struct {
	Daemon   Daemon
	Timeline *history.Timeline
	ReadOnly bool
	// StateDir keeps a hold. Empty means the platform's.
	StateDir string

	mu sync.Mutex
	// rehearsed is the deep look behind the latest plan.
	rehearsed link.Observation
}

// rehearsalFresh is how long after a plan its rehearsal need not be repeated.
const rehearsalFresh = 2 * time.Second

var errBusy = errors.New("another action on this minion is running")

// draft is a plan with the means to carry it out.
type draft struct {
	link.Plan
	target link.Target
	// journey is nil unless it is a move.
	journey *journey
	run     func(ctx context.Context, consent link.Consent, say func(string)) link.Result
}

// Plan rehearses an action and changes nothing.
func (e *Engine) Plan(ctx context.Context, request link.Request) link.Plan {
	depth := link.Deep
	if e.ReadOnly {
		depth = link.Quick
	}
	seen := e.Daemon.Look(ctx, depth)
	e.mu.Lock()
	e.rehearsed = seen
	e.mu.Unlock()
	return link.Scrub(link.Aim(seen.Target, e.draft(ctx, seen, request).Plan))
}

func (e *Engine) draft(ctx context.Context, seen link.Observation, request link.Request) draft {
	s := newSituation(seen)
	request = s.resolve(request)
	d := draft{
		Plan: link.Plan{
			Request: request, Host: seen.Host, ID: s.snapshot.ID, From: strings.Join(s.snapshot.AttachedTo, ", "),
			PID: s.PID(), Kind: s.snapshot.Kind,
		},
	}
	d.target = seen.Target
	if d.Refusal = s.obstacle(request.Action, e.ReadOnly); d.Refusal != nil {
		return d
	}
	if request.From != "" && !slices.Contains(s.snapshot.AttachedTo, request.From) {
		d.Refusal = refuse("The minion is not on "+request.From+".", "")
		return d
	}
	switch request.Action {
	case link.Failover, link.Failback, link.Reconnect:
		d.Refusal = e.planMove(ctx, s, &d)
	case link.Restart:
		d.Refusal = e.planRestart(ctx, s, &d)
	case link.Fix:
		d.Refusal = e.planFix(ctx, s, &d)
	default:
		d.Refusal = refuse(fmt.Sprintf("There is no action %q.", request.Action), "")
	}
	return d
}

// Apply carries a plan out. It trusts nothing in the plan: it plans again under the minion's lock,
// and refuses if the two differ. Once it has begun to change something it runs to its end, whatever becomes of ctx.
func (e *Engine) Apply(
	ctx context.Context, plan link.Plan, consent link.Consent, progress func(link.Step),
) link.Result {
	say := func(text string) {
		if progress != nil {
			progress(link.Step{Text: link.Clean(text)})
		}
	}
	fresh, unlock, refusal := e.admit(ctx, plan, consent, say)
	defer unlock()
	intent, unbegun := e.Timeline.Begin(link.Record{Who: history.Operator(), Plan: plan, Consent: consent})
	var result link.Result
	if refusal != nil {
		result = plan.Result(link.Refused, refusal.String())
	} else {
		result = fresh.run(context.WithoutCancel(ctx), consent, say)
	}
	result = link.Scrub(link.Aim(fresh.target, result))
	// Finish writes the whole record, and so makes up for a Begin that failed.
	if err := intent.Finish(result); err != nil && unbegun != nil {
		say("The action is not in the history: " + err.Error())
	} else if err != nil {
		say("The outcome is not in the history: " + err.Error())
	}
	return result
}

func (e *Engine) admit(
	ctx context.Context, plan link.Plan, consent link.Consent, say func(string),
) (fresh draft, unlock func(), refusal *link.Refusal) {
	unlock = func() {}
	if e.ReadOnly {
		return fresh, unlock, link.ReadOnlyRefusal()
	}
	if refusal = plan.Unconsented(consent); refusal != nil {
		return fresh, unlock, refusal
	}
	now := e.Daemon.Look(ctx, link.Links)
	release, err := lock(now.Config)
	if err != nil {
		return fresh, unlock, refuse(fmt.Sprintf("Cannot act now: %v.", err), "Try again when it has ended.")
	}
	waitUntil := time.Now().Add(waitOf(plan.Request))
	for {
		fresh = e.draft(ctx, e.lookAgain(ctx), plan.Request)
		fresh.Plan = link.Scrub(fresh.Plan)
		refusal = cmp.Or(overtaken(plan, fresh.Plan), fresh.Unconsented(consent), fresh.barred(consent))
		planned := time.Now()
		if refusal == nil && fresh.journey != nil {
			fresh.journey.waitUntil = waitUntil
			fresh.journey.awaitJobs(ctx, say)
		}
		if ctx.Err() != nil {
			return fresh, release, refuse("Cancelled before anything was changed.", "")
		}
		// After a long wait the rehearsal is old.
		if time.Since(planned) < rehearsalFresh {
			return fresh, release, refusal
		}
	}
}

// barred keeps the guard from what an operator has switched off since it decided.
func (d draft) barred(consent link.Consent) *link.Refusal {
	switch {
	case !consent.Guard || d.journey == nil:
		return nil
	case d.journey.snapshot.GuardPause != nil:
		return refuse("The guard is paused.", "")
	case d.journey.snapshot.Hold != nil && d.Request.Action == link.Failback:
		return refuse("The minion is held.", "")
	default:
		return nil
	}
}

// lookAgain reuses a rehearsal made a moment ago, once, if the daemon and its links have not changed since.
func (e *Engine) lookAgain(ctx context.Context) link.Observation {
	e.mu.Lock()
	rehearsed := e.rehearsed
	e.rehearsed = link.Observation{}
	e.mu.Unlock()
	if time.Since(rehearsed.At) < rehearsalFresh && sameLinks(rehearsed, e.Daemon.Look(ctx, link.Links)) {
		return rehearsed
	}
	return e.Daemon.Look(ctx, link.Deep)
}

// overtaken compares what was agreed with what would be done now.
// A fix or a restart does not depend on where the minion is.
func overtaken(agreed, now link.Plan) *link.Refusal {
	moves := agreed.Request.Action != link.Fix && agreed.Request.Action != link.Restart
	var change string
	switch {
	case agreed.PID != now.PID || agreed.ID != now.ID:
		change = "the daemon has stopped or restarted"
	case moves && agreed.From != now.From:
		change = "the minion is now on " + orNone(now.From)
	case now.Refusal != nil:
		return now.Refusal
	case moves && (agreed.To != now.To || !slices.Equal(agreed.Route, now.Route)):
		change = "the move would now go to " + link.Join(now.Route)
	case !sameChange(agreed.Change, now.Change):
		change = "the file has changed"
	default:
		return nil
	}
	return refuse("The plan is out of date: "+change+".", "Run the command again.")
}

func sameChange(a, b *link.Change) bool {
	return a == b || a != nil && b != nil && a.Path == b.Path && slices.Equal(a.Diff, b.Diff)
}

func orNone(masters string) string { return cmp.Or(masters, "no master") }
