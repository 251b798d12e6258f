package action

import (
	"cmp"
	"slices"
	"strings"

	"saltlink/backend/link"
	"saltlink/internal/list"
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
			complaint = draw.Warning("That does not match.")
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

// Verb names what a request does, as a button does.
func Verb(request link.Request) string {
	if request.Undo {
		return "Undo"
	}
	if request.Hold {
		return "Fail over and hold"
	}
	return cmp.Or(map[link.Action]string{
		link.Failover: "Fail over", link.Failback: "Fail back", link.Reconnect: "Reconnect", link.Restart: "Restart",
		link.Fix: "Fix",
	}[request.Action], string(request.Action))
}

// Title names a request and whom it is for.
func Title(request link.Request, subject string) string {
	if request.Code == "" {
		return Verb(request) + " " + subject
	}
	return Verb(request) + " " + string(request.Code) + " on " + subject
}

// head stays in sight while the plan scrolls: the file of a fix, or the masters of a move.
func head(plan link.Plan, width int) []draw.Line {
	switch {
	case plan.Change != nil:
		return draw.Clip(draw.Wrap(themes.Accent, plan.Change.Path, width), 3)
	case plan.Request.Action == link.Fix, plan.Request.Action == link.Restart:
		return nil
	default:
		return ends(plan.From, plan.To, width)
	}
}

func proposal(plan link.Plan, width int) []draw.Line {
	steps := draw.Bullets(list.Map(plan.Steps, func(step string) string { return brief(plan, step) }), width)
	if plan.Change == nil {
		return steps
	}
	return append(append(difference(plan.Change, width), nil), steps...)
}

// brief leaves the directory out of a text about the file that the head names.
func brief(plan link.Plan, text string) string {
	if plan.Change == nil {
		return text
	}
	path := plan.Change.Path // It may be another system's, so filepath will not do.
	return strings.ReplaceAll(text, path, path[strings.LastIndexAny(path, `/\`)+1:])
}

func ends(from, to string, width int) []draw.Line {
	switch {
	case from == "" && to == "":
		return nil
	case from == "" || to == "" || from == to:
		return []draw.Line{draw.Join(draw.Muted("master "), draw.Strong(cmp.Or(to, from)).CutMiddle(width-7)), nil}
	}
	line := draw.Join(draw.Muted("from "), draw.Strong(from), draw.Muted(" to "), draw.Strong(to))
	if line.Width() <= width {
		return []draw.Line{line, nil}
	}
	if max(draw.Plain(from).Width(), draw.Plain(to).Width()) > width-5 {
		// Cut with their domains on, two names could look the same.
		names := draw.Shorten([]string{from, to})
		from, to = names.Of(from), names.Of(to)
	}
	return []draw.Line{
		draw.Join(draw.Muted("from "), draw.Strong(from).CutMiddle(width-5)),
		draw.Join(draw.Muted("to   "), draw.Strong(to).CutMiddle(width-5)),
	}
}

// Diff shows the edit of a fix.
func Diff(change *link.Change, width int) []draw.Line {
	if change == nil {
		return nil
	}
	return slices.Concat([]draw.Line{nil}, draw.Wrap(themes.Accent, change.Path, width), difference(change, width))
}

func difference(change *link.Change, width int) []draw.Line {
	var lines []draw.Line
	for _, text := range change.Diff {
		sign, role := " ", themes.Muted
		if strings.HasPrefix(text, "+") {
			sign, role = "+", themes.Good
		} else if strings.HasPrefix(text, "-") {
			sign, role = "-", themes.Critical
		}
		lines = append(lines, draw.Hang(draw.Text(role, sign+" "), role, strings.TrimPrefix(text, sign), width)...)
	}
	return lines
}

func refusal(refused link.Refusal, width int) []draw.Line {
	lines := badged(link.Refused, refused.Reason, width)
	if refused.Instead != "" {
		lines = append(lines, draw.Section("What to do instead", draw.Wrap(themes.Text, refused.Instead, width))...)
	}
	return append(lines, nil, draw.Muted("Nothing was changed."))
}
