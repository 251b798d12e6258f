package fleet

import (
	"context"
	"slices"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"saltlink/backend/fleet"
	"saltlink/backend/link"
	"saltlink/tui/action"
	"saltlink/tui/draw"
	"saltlink/tui/feed"
	"saltlink/tui/keys"
	"saltlink/tui/widget"
)

// The paces that the keys go through.
var (
	batchSizes = []int{1, 2, 3, 5, 10, 20, 50, 100}
	pauses     = []time.Duration{2 * time.Second, 5 * time.Second, 15 * time.Second, time.Minute, 0}
)

// stage is how far a batch has come.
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

// batch is the dialog of one action on several minions.
type batch struct {
	ctx     context.Context
	runner  *action.Runner
	request link.Request
	count   int
	stage   stage
	panel   widget.Panel
	// body is the plan or the results as last drawn, at bodyWidth. They are long, and do not change.
	body      []draw.Line
	bodyWidth int

	preparing *widget.Task[fleet.Plan]
	plan      fleet.Plan
	ready     int
	pace      fleet.Pace
	form      *action.Form
	phrase    *widget.Input
	mistyped  bool

	applying *widget.Task[[]link.Result]
	progress progress
	stopping bool
	results  []link.Result
}

func openBatch(ctx context.Context, runner *action.Runner, entries []*feed.Entry, request link.Request) widget.Effect {
	b := &batch{ctx: ctx, runner: runner, request: request, count: len(entries)}
	minions := make([]link.Minion, len(entries))
	for i, entry := range entries {
		minions[i] = entry.Minion
	}
	var cmd tea.Cmd
	b.preparing, cmd = widget.Start(ctx, func(ctx context.Context) fleet.Plan { return fleet.Prepare(ctx, minions, request) })
	return widget.Effect{Open: b, Cmd: cmd}
}

func (b *batch) enter(next stage) { b.stage, b.panel, b.body = next, widget.Panel{}, nil }

// Update follows a key, or the work behind the spinner.
func (b *batch) Update(msg tea.Msg) widget.Effect {
	if pressed, ok := msg.(tea.KeyMsg); ok {
		return b.press(pressed)
	}
	plan, planTick := b.preparing.Update(msg)
	if plan != nil {
		b.planned(*plan)
	}
	results, applyTick := b.applying.Update(msg)
	if results != nil {
		b.results = *results
		b.enter(finished)
	}
	return widget.Effect{Cmd: tea.Batch(planTick, applyTick)}
}

func (b *batch) planned(plan fleet.Plan) {
	if b.plan, b.ready = plan, len(plan.Ready()); b.ready == 0 {
		b.enter(refused)
		return
	}
	b.pace, b.form = fleet.DefaultPace(b.ready), action.NewForm(action.Verb(b.request), plan.Risks())
	b.enter(reviewing)
}

func (b *batch) press(pressed tea.KeyMsg) widget.Effect {
	switch {
	case b.stage == confirming:
		return b.confirm(pressed)
	case b.panel.Scroll(pressed):
	case b.stage == reviewing:
		return b.review(pressed)
	case b.stage == running:
		if keys.Back.Is(pressed) {
			b.stopping = true
			b.applying.Cancel()
		}
	case widget.Dismisses(pressed):
		b.preparing.Cancel()
		return widget.Effect{Close: true, Notice: b.outcome()}
	}
	return widget.Effect{}
}

func (b *batch) review(pressed tea.KeyMsg) widget.Effect {
	at, exact := slices.BinarySearch(batchSizes, b.pace.Batch)
	switch {
	case keys.ZoomIn.Is(pressed):
		if exact {
			at++
		}
		b.pace.Batch = min(batchSizes[min(at, len(batchSizes)-1)], b.ready)
	case keys.ZoomOut.Is(pressed):
		b.pace.Batch = batchSizes[max(at-1, 0)]
	case keys.Freeze.Is(pressed):
		b.pace.Pause = pauses[(slices.Index(pauses, b.pace.Pause)+1)%len(pauses)]
	default:
		switch b.form.Update(pressed) {
		case action.Cancelled:
			return widget.Effect{Close: true, Notice: b.outcome()}
		case action.Confirmed:
			b.stage, b.phrase, b.mistyped = confirming, widget.NewInput(), false
		}
	}
	return widget.Effect{}
}

func (b *batch) confirm(pressed tea.KeyMsg) widget.Effect {
	switch b.mistyped = false; {
	case keys.Back.Is(pressed):
		return widget.Effect{Close: true, Notice: b.outcome()}
	case !keys.Open.Is(pressed):
		b.phrase.Edit(pressed)
	case b.plan.Confirms(b.phrase.Value()):
		return b.start()
	default:
		b.mistyped = true
	}
	return widget.Effect{}
}

func (b *batch) start() widget.Effect {
	consent := b.form.Consent()
	var cmd tea.Cmd
	b.applying, cmd = widget.Start(b.ctx, func(ctx context.Context) []link.Result {
		return b.runner.Run(b.ctx, func() []link.Result { return b.plan.Run(ctx, consent, b.pace, b.progress.take) })
	})
	b.enter(running)
	return widget.Effect{Cmd: cmd}
}

func (b *batch) outcome() draw.Line {
	if b.stage != finished {
		return draw.Muted("Nothing was changed.")
	}
	return draw.Join(draw.Plain(b.title()+": "), draw.Text(draw.Tone(fleet.Worst(b.results)), fleet.Tally(b.results)))
}

// Hints lists the keys of the stage.
func (b *batch) Hints() []widget.Hint {
	switch b.stage {
	case reviewing:
		return slices.Concat(b.form.Hints(), widget.Offer(keys.ZoomIn.As("larger"), keys.ZoomOut.As("smaller"), keys.Freeze.As("pause")), b.panel.Hints())
	case confirming:
		return widget.Offer(keys.Open.As("go ahead"), keys.Back.As("cancel"))
	case running:
		return widget.Offer(keys.Back.As("stop after this batch"), keys.Quit)
	default:
		return append(widget.Offer(keys.Back.As("close")), b.panel.Hints()...)
	}
}

// Typing tells that the confirmation is being typed.
func (b *batch) Typing() bool { return b.stage == confirming }

// Busy tells that the plan is being applied.
func (b *batch) Busy() bool { return b.stage == running }
