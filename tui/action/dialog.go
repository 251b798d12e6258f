// Package action is the dialog that takes one action through plan, consent, apply and verify.
package action

import (
	"context"
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"saltlink/backend/link"
	"saltlink/themes"
	"saltlink/tui/draw"
	"saltlink/tui/feed"
	"saltlink/tui/keys"
	"saltlink/tui/widget"
)

// Dialog is one action on one minion.
type Dialog struct {
	ctx    context.Context
	runner *Runner
	minion link.Minion
	title  string
	panel  widget.Panel

	planning *widget.Task[link.Plan]
	plan     link.Plan
	form     *Form
	applying *widget.Task[[]link.Result]
	steps    widget.Log[link.Step]
	result   *link.Result
}

// Open starts to plan a request.
func Open(ctx context.Context, runner *Runner, entry *feed.Entry, request link.Request) widget.Effect {
	subject := entry.Name()
	if host := entry.Snapshot.Host; host != link.LocalHost && host != subject {
		subject += " (" + host + ")"
	}
	d := &Dialog{ctx: ctx, runner: runner, minion: entry.Minion, title: Title(request, subject)}
	var cmd tea.Cmd
	d.planning, cmd = widget.Start(ctx, func(ctx context.Context) link.Plan { return entry.Minion.Plan(ctx, request) })
	return widget.Effect{Open: d, Cmd: cmd}
}

// Update follows a key, or the work behind the spinner.
func (d *Dialog) Update(msg tea.Msg) widget.Effect {
	if pressed, ok := msg.(tea.KeyMsg); ok {
		return d.press(pressed)
	}
	plan, planTick := d.planning.Update(msg)
	if plan != nil {
		return d.planned(*plan)
	}
	results, applyTick := d.applying.Update(msg)
	if results != nil && len(*results) > 0 {
		d.result, d.panel = &(*results)[0], widget.Panel{}
	}
	return widget.Effect{Cmd: tea.Batch(planTick, applyTick)}
}

func (d *Dialog) planned(plan link.Plan) widget.Effect {
	if d.plan = plan; plan.Refusal == nil {
		d.form = NewForm(Verb(plan.Request), plan.Risks)
		return widget.Effect{}
	}
	// Apply changes nothing here. It records the refusal.
	return widget.Effect{Cmd: func() tea.Msg {
		d.runner.Run(d.ctx, func() []link.Result {
			d.minion.Apply(context.WithoutCancel(d.ctx), plan, link.Consent{}, nil)
			return nil
		})
		return nil
	}}
}

func (d *Dialog) press(pressed tea.KeyMsg) widget.Effect {
	switch {
	case d.panel.Scroll(pressed), d.Busy():
		return widget.Effect{}
	case d.form != nil:
		return d.decide(d.form.Update(pressed))
	case widget.Dismisses(pressed):
		d.planning.Cancel()
		return widget.Effect{Close: true, Notice: d.outcome()}
	default:
		return widget.Effect{}
	}
}

func (d *Dialog) decide(verdict Verdict) widget.Effect {
	switch verdict {
	case Cancelled:
		return widget.Effect{Close: true, Notice: draw.Muted("Cancelled. Nothing was changed.")}
	case Undecided:
		return widget.Effect{}
	}
	consent := d.form.Consent()
	var cmd tea.Cmd
	d.applying, cmd = widget.Start(d.ctx, func(ctx context.Context) []link.Result {
		return d.runner.Run(ctx, func() []link.Result { return []link.Result{d.minion.Apply(ctx, d.plan, consent, d.steps.Add)} })
	})
	d.form = nil
	return widget.Effect{Cmd: cmd}
}

func (d *Dialog) outcome() draw.Line {
	if d.result == nil {
		return nil
	}
	return draw.Join(draw.Plain(d.title+": "), draw.State(d.result.Outcome))
}

// View draws the stage that the action is at.
func (d *Dialog) View(area draw.Size) []draw.Line {
	width := widget.Inner(area)
	content := widget.Content{Title: d.title, Head: head(d.plan, width), Foot: Only("Close", width)}
	switch {
	case d.planning.Running():
		content.Body, content.Foot = d.planning.Lines("Planning. Nothing is changed yet.", width), Only("Cancel", width)
	case d.plan.Refusal != nil:
		content.Body = refusal(*d.plan.Refusal, width)
	case d.form != nil:
		content.Body = d.form.Below(proposal(d.plan, width), &d.panel, width)
		content.Foot = d.form.Foot(width)
	case d.result == nil:
		content.Body, content.Foot = d.progress(width), nil
		d.panel.Reveal(len(content.Body)-1, len(content.Body))
	default:
		verdict := draw.Hang(draw.Join(draw.Badge(d.result.Outcome), draw.Space(1)), themes.Text, brief(d.plan, d.result.Message), width)
		content.Body = slices.Concat(verdict, draw.Section("Steps", d.progress(width)))
	}
	return d.panel.View(content, area)
}

// Only is the foot of a dialog with one button.
func Only(button string, width int) []draw.Line {
	return []draw.Line{nil, draw.Spread(nil, widget.Button(button, true), width)}
}

// progress lists the steps begun. A step that was begun may have failed, so only a success ticks them off.
func (d *Dialog) progress(width int) []draw.Line {
	steps, mark := d.steps.Items(), draw.Muted(themes.Separator+" ")
	if d.result != nil && d.result.Outcome == link.Succeeded {
		mark = draw.Text(themes.Good, themes.Done+" ")
	}
	if d.result == nil && len(steps) == 0 {
		steps = []link.Step{{Text: "Starting"}}
	}
	var lines []draw.Line
	for i, step := range steps {
		text := brief(d.plan, step.Text)
		if d.result == nil && i == len(steps)-1 {
			return append(lines, d.applying.Lines(text, width)...)
		}
		lines = append(lines, draw.Hang(mark, themes.Text, text, width)...)
	}
	return lines
}

// Hints lists the keys of the stage.
func (d *Dialog) Hints() []widget.Hint {
	switch {
	case d.Busy():
		return widget.Offer(keys.Quit)
	case d.form != nil:
		return append(d.form.Hints(), d.panel.Hints()...)
	default:
		return append(widget.Offer(keys.Back.As("close")), d.panel.Hints()...)
	}
}

// Typing is false: the dialog takes no text.
func (*Dialog) Typing() bool { return false }

// Busy tells that the action is being applied.
func (d *Dialog) Busy() bool { return d.applying.Running() }
