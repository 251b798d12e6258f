package action

import (
	"slices"

	"saltlink/backend/link"
	"saltlink/themes"
	"saltlink/tui/draw"
	"saltlink/tui/widget"
)

// View draws the stage that the action is at.
func (d *Dialog) View(area draw.Size) []draw.Line {
	width, content := widget.Inner(area), widget.Content{Title: d.title}
	switch {
	case d.stage == planning:
		content.Body = d.preparing.Lines("Planning. Nothing is changed yet.", width)
	case d.several:
		content.Head, content.Body = d.fleetLines(width)
	default:
		plan := d.plan.Members[0].Plan
		content.Head, content.Body = head(plan, width), d.minionLines(plan, width)
	}
	if d.stage == reviewing || d.stage == confirming {
		content.Body = d.form.Below(content.Body, &d.panel, width)
	}
	content.Foot = d.foot(width)
	return d.panel.View(content, area)
}

func (d *Dialog) foot(width int) []draw.Line {
	switch d.stage {
	case planning:
		return Only("Cancel", width)
	case reviewing:
		return d.form.Foot(width)
	case confirming:
		var complaint draw.Line
		if d.mistyped {
			complaint = draw.Warning("That is not it.")
		}
		question := draw.Join(draw.Plain("Type "), draw.Strong(d.plan.Phrase()), draw.Plain(" to go ahead: "))
		return []draw.Line{complaint, draw.Join(question, d.phrase.Line())}
	case running:
		return nil
	default:
		return Only("Close", width)
	}
}

// Only is the foot of a dialog with one button.
func Only(button string, width int) []draw.Line {
	return []draw.Line{nil, draw.Spread(nil, widget.Button(button, true), width)}
}

func badged(outcome link.Outcome, text string, width int) []draw.Line {
	return draw.Join(draw.Badge(outcome), draw.Space(1)).Before(width, text)
}

// minionLines is the body for one minion, which has room for every step.
func (d *Dialog) minionLines(plan link.Plan, width int) []draw.Line {
	switch d.stage {
	case refused:
		return refusal(*plan.Refusal, width)
	case running:
		lines := d.steps(plan, width)
		d.panel.Reveal(len(lines)-1, len(lines))
		return lines
	case finished:
		verdict := badged(d.results[0].Outcome, brief(plan, d.results[0].Message), width)
		return slices.Concat(verdict, draw.Section("Steps", d.steps(plan, width)))
	default:
		return proposal(plan, width)
	}
}

// steps lists those begun. A step that was begun may have failed, so only a success ticks them off.
func (d *Dialog) steps(plan link.Plan, width int) []draw.Line {
	var begun []string
	for _, news := range d.news.Items() {
		if news.Result == nil {
			begun = append(begun, brief(plan, news.Text))
		}
	}
	switch last := len(begun) - 1; {
	case d.stage == running && last < 0:
		return d.applying.Lines("Starting", width)
	case d.stage == running:
		return append(draw.Bullets(begun[:last], width), d.applying.Lines(begun[last], width)...)
	case d.results[0].Outcome != link.Succeeded:
		return draw.Bullets(begun, width)
	default:
		return draw.Text(themes.Good, themes.Done+" ").Before(width, begun...)
	}
}
