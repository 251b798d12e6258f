// Package action is the dialog that takes an action, on one minion or many, through plan, consent, apply and verify.
package action

import (
	"context"

	tea "github.com/charmbracelet/bubbletea"

	"saltlink/backend/fleet"
	"saltlink/backend/link"
	"saltlink/backend/words"
	"saltlink/internal/list"
	"saltlink/tui/draw"
	"saltlink/tui/feed"
	"saltlink/tui/widget"
)

type stage uint8

const (
	planning stage = iota
	// refused means that no minion can go ahead.
	refused
	reviewing
	confirming
	running
	finished
)

// Dialog is one action on one or more minions.
type Dialog struct {
	ctx     context.Context
	runner  *Runner
	title   string
	several bool
	stage   stage
	panel   widget.Panel
	// body is a fleet's plan or results as last drawn, at bodyWidth. They are long, and do not change.
	body      []draw.Line
	bodyWidth int

	preparing   *widget.Task[fleet.Plan]
	plan, ready fleet.Plan
	pace        fleet.Pace
	form        *Form
	phrase      *widget.Input
	mistyped    bool

	applying *widget.Task[[]link.Result]
	news     widget.Log[fleet.Progress]
	stopping bool
	// results holds the refusals from the plan on, and all results at the end.
	results []link.Result
}

// Open starts to plan a request on one minion.
func Open(ctx context.Context, runner *Runner, entry *feed.Entry, request link.Request) widget.Effect {
	return OpenAll(ctx, runner, []*feed.Entry{entry}, request)
}

// OpenAll starts to plan a request on at least one minion.
func OpenAll(ctx context.Context, runner *Runner, entries []*feed.Entry, request link.Request) widget.Effect {
	minions := list.Map(entries, func(entry *feed.Entry) link.Minion { return entry.Minion })
	subject := link.Count(len(entries), "minion", "minions")
	if len(entries) == 1 {
		subject = words.Minion(entries[0].Snapshot.Host, entries[0].Snapshot.ID)
	}
	d := &Dialog{ctx: ctx, runner: runner, title: Title(request, subject), several: len(entries) > 1}
	var cmd tea.Cmd
	d.preparing, cmd = widget.Start(ctx, func(ctx context.Context) fleet.Plan {
		plan := fleet.Prepare(ctx, minions, request)
		if ctx.Err() == nil {
			// This begins before the refusals are shown, so that they reach the history however the dialog ends.
			_, leftOut := plan.Split()
			runner.background(func() { leftOut.Run(d.ctx, link.Consent{}, fleet.Pace{}, nil) })
		}
		return plan
	})
	return widget.Effect{Open: d, Cmd: cmd}
}

func (d *Dialog) enter(next stage) { d.stage, d.panel, d.body = next, widget.Panel{}, nil }

// Update follows a key, or the work behind the spinner.
func (d *Dialog) Update(msg tea.Msg) widget.Effect {
	if pressed, ok := msg.(tea.KeyMsg); ok {
		return d.press(pressed)
	}
	plan, planTick := d.preparing.Update(msg)
	if plan != nil {
		d.planned(*plan)
	}
	results, applyTick := d.applying.Update(msg)
	if results != nil && len(*results) > 0 {
		d.results = *results
		d.enter(finished)
	}
	return widget.Effect{Cmd: tea.Batch(planTick, applyTick)}
}

func (d *Dialog) planned(plan fleet.Plan) {
	ready, leftOut := plan.Split()
	d.plan, d.ready, d.results = plan, ready, leftOut.Rehearsed(link.Consent{})
	if len(ready.Members) == 0 {
		d.enter(refused)
		return
	}
	d.pace, d.form = fleet.DefaultPace(len(ready.Members)), NewForm(Verb(plan.Request), plan.Risks())
	d.enter(reviewing)
}

func (d *Dialog) start() widget.Effect {
	consent, refusals := d.form.Consent(), d.results
	var cmd tea.Cmd
	d.applying, cmd = widget.Start(d.ctx, func(ctx context.Context) []link.Result {
		return d.runner.Run(d.ctx, func() []link.Result {
			return append(d.ready.Run(ctx, consent, d.pace, d.news.Add), refusals...)
		})
	})
	d.enter(running)
	return widget.Effect{Cmd: cmd}
}

// Title names the action and whom it is for.
func (d *Dialog) Title() string { return d.title }

// Typing tells that the confirmation is being typed.
func (d *Dialog) Typing() bool { return d.stage == confirming }

// Busy tells that the action is being applied.
func (d *Dialog) Busy() bool { return d.stage == running }
