package fleet

import (
	"cmp"
	"fmt"
	"slices"

	"saltlink/backend/fleet"
	"saltlink/backend/link"
	"saltlink/themes"
	"saltlink/tui/action"
	"saltlink/tui/draw"
	"saltlink/tui/widget"
)

// latestShown is how many results a run shows while it goes on.
const latestShown = 8

func (b *batch) title() string {
	return action.Title(b.request, link.Count(b.count, "minion", "minions"))
}

// View draws the stage that the batch is at.
func (b *batch) View(area draw.Size) []draw.Line {
	width := widget.Inner(area)
	content := widget.Content{Title: b.title(), Foot: action.Only("Close", width)}
	switch b.stage {
	case planning:
		content.Body, content.Foot = b.preparing.Lines("Planning. Nothing is changed yet.", width), action.Only("Cancel", width)
	case refused:
		content.Head = []draw.Line{draw.Join(draw.Badge(link.Refused), draw.Plain(" Nothing was changed.")), nil}
		content.Body = b.cached(width, b.groups)
	case reviewing, confirming:
		content.Head = append(draw.Wrap(themes.Strong, b.pace.Describe(b.ready), width), nil)
		content.Body, content.Foot = b.form.Below(b.cached(width, b.groups), &b.panel, width), b.form.Foot(width)
		if b.stage == confirming {
			content.Foot = b.question()
		}
	case running:
		content.Head, content.Body = b.underWay(width)
		content.Foot = nil
	case finished:
		content.Head = append(draw.Hang(draw.Join(draw.Badge(fleet.Worst(b.results)), draw.Space(1)), themes.Text, fleet.Tally(b.results), width), nil)
		content.Body = b.cached(width, b.outcomes)
	}
	return b.panel.View(content, area)
}

func (b *batch) cached(width int, lines func(width int) []draw.Line) []draw.Line {
	if b.body == nil || b.bodyWidth != width {
		b.body, b.bodyWidth = lines(width), width
	}
	return slices.Clip(b.body)
}

// groups gives the plan once for the minions that share it.
func (b *batch) groups(width int) []draw.Line {
	var lines []draw.Line
	for i, group := range b.plan.Groups() {
		if i > 0 {
			lines = append(lines, nil)
		}
		count := link.Count(len(group.Names), "minion", "minions")
		if refusal := group.Plan.Refusal; refusal != nil {
			lines = slices.Concat(lines, draw.Wrap(themes.Warning, count+" left out: "+fleet.Some(group.Names), width), draw.Hang(draw.Space(2), themes.Text, refusal.String(), width))
			continue
		}
		lines = slices.Concat(lines, draw.Wrap(themes.Accent, count+": "+group.Plan.Title(), width), draw.Hang(draw.Space(2), themes.Text, fleet.Some(group.Names), width))
		if group.Plan.Change != nil {
			lines = append(lines, draw.Indent(2, action.Diff(group.Plan.Change, width-2)[1:])...)
		}
		for _, step := range group.Plan.Steps {
			lines = append(lines, draw.Hang(draw.Muted("  - "), themes.Muted, step, width)...)
		}
	}
	return lines
}

func (b *batch) question() []draw.Line {
	var complaint draw.Line
	if b.mistyped {
		complaint = draw.Text(themes.Warning, "That is not it.")
	}
	return []draw.Line{complaint, draw.Join(draw.Plain("Type "), draw.Strong(b.plan.Phrase()), draw.Plain(" to go ahead: "), b.phrase.Line())}
}

func (b *batch) underWay(width int) (head, body []draw.Line) {
	whole, steps, results := b.progress.now()
	if b.stopping {
		whole = "Stopping after this batch"
	}
	head = append(b.applying.Lines(draw.Dotted(cmp.Or(whole, "Running"), fmt.Sprintf("%d of %d done", len(results), b.count), fleet.Tally(results)), width), nil)
	for _, step := range steps {
		plan := b.plan.Members[step.Member].Plan
		body = append(body, draw.Join(draw.Muted("running").Fit(outcomeWidth), draw.Strong(fleet.Name(plan.Host, plan.ID)), draw.Plain(": "+step.Text)).Cut(width))
	}
	for _, result := range slices.Backward(results[max(0, len(results)-latestShown):]) {
		body = append(body, draw.Join(lead(result), draw.Plain(result.Message)).Cut(width))
	}
	return head, draw.Fill(body, max(len(body), latestShown))
}

// outcomes gives a result for each minion, the worst first.
func (b *batch) outcomes(width int) []draw.Line {
	var lines []draw.Line
	worstFirst := func(a, b link.Result) int { return b.Outcome.Rank() - a.Outcome.Rank() }
	for _, result := range slices.SortedStableFunc(slices.Values(b.results), worstFirst) {
		lines = append(lines, draw.Hang(draw.State(result.Outcome).Fit(outcomeWidth), themes.Text, fleet.Name(result.Host, result.ID)+": "+result.Message, width)...)
	}
	return lines
}

const outcomeWidth = len(link.Succeeded) + 2

func lead(result link.Result) draw.Line {
	return draw.Join(draw.State(result.Outcome).Fit(outcomeWidth), draw.Plain(fleet.Name(result.Host, result.ID)+": "))
}
