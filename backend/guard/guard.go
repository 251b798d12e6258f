package guard

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"time"

	"saltlink/backend/link"
	"saltlink/backend/words"
)

// catchUp is how long the guard listens, after a plan, for what the plan's own probes found.
const catchUp = 100 * time.Millisecond

// Observer is told what the guard does.
type Observer interface {
	// Ended is called for each decision that went into the history, refused ones too.
	Ended(result link.Result)
	// Allowance is called with the number of actions that the hourly limit still allows.
	Allowance(left int)
}

type guard struct {
	minion   link.Minion
	settings Settings
	log      *slog.Logger
	observer Observer

	updates  <-chan link.Update
	snapshot link.Snapshot
	memory   Memory
	// announced is the trouble that the log last said it was waiting on.
	announced link.Request
	paused    bool
}

// Run guards a minion until ctx ends. An action that has begun is finished first.
func Run(ctx context.Context, minion link.Minion, settings Settings, log *slog.Logger, observer Observer) {
	g := &guard{minion: minion, settings: settings, log: log, observer: observer, updates: minion.Watch(ctx)}
	for recalled, wake := false, (<-chan time.Time)(nil); g.next(wake); {
		if recalled = recalled || g.recall(ctx); recalled && ctx.Err() == nil {
			wake = g.step(ctx)
		}
	}
}

// next waits for a snapshot or for wake, and returns false when the watch has ended.
func (g *guard) next(wake <-chan time.Time) bool {
	select {
	case update, open := <-g.updates:
		if open {
			g.snapshot = update.Snapshot
		}
		return open
	case <-wake:
		return true
	}
}

// recall must succeed before the guard acts: until then it does not know its allowance.
func (g *guard) recall(ctx context.Context) bool {
	if g.snapshot.Daemon == nil {
		return false
	}
	past, err := g.minion.History(ctx, link.Query{Since: time.Now().Add(-time.Hour), Partial: true})
	if err != nil {
		return false
	}
	g.memory = Recall(past.Events, time.Now())
	g.say(slog.LevelInfo, "guard ready", "actions_left", g.memory.Left(g.settings, time.Now()), "dry_run",
		g.settings.DryRun)
	return true
}

func (g *guard) decide() Decision {
	var decision Decision
	decision, g.memory = Decide(g.snapshot, g.memory, g.settings, time.Now(), rand.Float64())
	g.observer.Allowance(g.memory.Left(g.settings, time.Now()))
	return decision
}

// step carries out one decision, and returns when to decide again if no snapshot comes first.
func (g *guard) step(ctx context.Context) <-chan time.Time {
	if pause := g.snapshot.GuardPause; pause != nil && !g.paused {
		g.say(slog.LevelWarn, "guard paused", "by", pause.Who, "end", words.PauseEnd(*pause, time.Now()))
	} else if pause == nil && g.paused {
		g.say(slog.LevelInfo, "guard resumed")
	}
	g.paused = g.snapshot.GuardPause != nil
	decision := g.decide()
	t := decision.Trouble
	switch decision.Verdict {
	case Wait:
		if g.announced != t.Request {
			g.say(slog.LevelInfo, "guard waits", "reason", t.Reason, "action", t.Request.Action, "for",
				link.Span(time.Until(decision.Until)))
		}
		g.announced = t.Request
		return time.After(time.Until(decision.Until))
	case Limited:
		g.holdBack(ctx, t, decision.Until)
	case Act:
		g.act(ctx, t)
	case Rest:
		g.announced = link.Request{}
		return nil
	}
	return time.After(0)
}

func (g *guard) act(ctx context.Context, t Trouble) {
	plan := g.minion.Plan(ctx, t.Request)
	// The plan probed every master again. One that answered it is not dead after all.
	g.listen()
	if g.decide(); ctx.Err() != nil || !slices.ContainsFunc(troubles(g.snapshot, g.settings), func(now Trouble) bool {
		return now.Request == t.Request
	}) {
		g.say(slog.LevelInfo, "guard stands down", "reason", t.Reason, "action", t.Request.Action)
		return
	}
	if plan.Refusal = g.objection(plan); plan.Refusal != nil {
		g.refuse(ctx, t, plan)
		return
	}
	g.say(slog.LevelWarn, "guard acts", "reason", t.Reason, "plan", plan.Title(), "evidence", t.Evidence)
	if result := g.apply(ctx, t, plan); result.Outcome == link.Refused {
		g.memory, _ = g.memory.Refused(t.Request, result.Message, time.Now())
	} else {
		g.memory = g.memory.Acted(t.Request, result.Outcome, time.Now())
	}
	g.listen()
}

func (g *guard) listen() {
	end := time.Now().Add(catchUp)
	for open := true; open && time.Now().Before(end); {
		open = g.next(time.After(time.Until(end)))
	}
}

// tolerated are the risks that cost start events and cannot strand the minion:
// every master on the way has been rehearsed.
var tolerated = []link.RiskName{link.RiskViaOtherMasters, link.RiskRandomOrder, link.RiskWillFailBack}

// objection says why the guard does not apply a plan, and is nil when it does.
func (g *guard) objection(plan link.Plan) *link.Refusal {
	if plan.Refusal != nil {
		return plan.Refusal
	}
	for _, risk := range plan.Risks {
		if !risk.Optional && !slices.Contains(tolerated, risk.Name) {
			return &link.Refusal{
				Reason: risk.Why, Instead: fmt.Sprintf("The guard never accepts %s; an operator can.", risk.Name),
			}
		}
	}
	if g.settings.DryRun {
		return &link.Refusal{Reason: "Dry run: the guard would " + plan.Title() + "."}
	}
	return nil
}

// refuse records a plan that is not applied, once for each reason while the trouble lasts.
func (g *guard) refuse(ctx context.Context, t Trouble, plan link.Plan) {
	var isNew bool
	if g.memory, isNew = g.memory.Refused(t.Request, plan.Refusal.Reason, time.Now()); isNew {
		g.apply(ctx, t, plan)
	}
}

// holdBack records that the limit is reached. It makes no plan, which would be a sign-in at every master.
func (g *guard) holdBack(ctx context.Context, t Trouble, until time.Time) {
	refusal := &link.Refusal{
		Reason: fmt.Sprintf("The guard has reached its limit of %s an hour.",
			link.Count(g.settings.Limit, "action", "actions")),
		Instead: "It acts again from " + until.Format(time.TimeOnly) + "; an operator can act at any time.",
	}
	var isNew bool
	if g.memory, isNew = g.memory.Limited(t.Request, refusal.Reason, until); isNew {
		g.apply(ctx, t, link.Plan{
			Request: t.Request, Host: g.snapshot.Host, ID: g.snapshot.ID, From: t.Request.From, To: t.Request.To,
			Refusal: refusal,
		})
	}
}

func (g *guard) apply(ctx context.Context, t Trouble, plan link.Plan) link.Result {
	consent := link.Consent{Confirmed: true, Accept: tolerated, Guard: true, Evidence: t.Evidence}
	result := g.minion.Apply(ctx, plan, consent, func(step link.Step) {
		g.say(slog.LevelInfo, "guard step", "step", step.Text)
	})
	level := slog.LevelWarn
	if result.Outcome == link.Succeeded {
		level = slog.LevelInfo
	}
	g.say(level, "guard result", "reason", t.Reason, "action", result.Action, "outcome", result.Outcome, "from",
		result.From, "to", result.To, "message", result.Message)
	g.observer.Ended(result)
	return result
}

func (g *guard) say(level slog.Level, message string, fields ...any) {
	g.log.With("minion", g.snapshot.ID).Log(context.Background(), level, message, fields...)
}
