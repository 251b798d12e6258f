package action

import (
	"fmt"
	"maps"
	"slices"

	"saltlink/backend/fleet"
	"saltlink/backend/link"
	"saltlink/backend/words"
	"saltlink/internal/list"
	"saltlink/themes"
	"saltlink/tui/draw"
)

const (
	// latestShown is how many results a run shows while it goes on.
	latestShown  = 8
	outcomeWidth = len(link.Succeeded) + 2
)

// fleetLines draws the stage for several minions: a head about all, and a body about each.
func (d *Dialog) fleetLines(width int) (head, body []draw.Line) {
	switch d.stage {
	case refused:
		head, body = badged(link.Refused, "Nothing was changed.", width), d.cached(width, d.groups)
	case running:
		head, body = d.underWay(width)
	case finished:
		head, body = badged(fleet.Worst(d.results), fleet.Tally(d.results), width), d.cached(width, d.outcomes)
	default:
		head, body = draw.Wrap(themes.Strong, d.pace.Describe(len(d.ready.Members)), width), d.cached(width, d.groups)
	}
	return append(head, nil), body
}

func (d *Dialog) cached(width int, lines func(width int) []draw.Line) []draw.Line {
	if d.body == nil || d.bodyWidth != width {
		d.body, d.bodyWidth = lines(width), width
	}
	return slices.Clip(d.body)
}

func (d *Dialog) groups(width int) (lines []draw.Line) {
	for _, group := range d.plan.Groups() {
		lines = append(append(lines, nil), groupLines(group, width)...)
	}
	return lines[1:]
}

func groupLines(group fleet.Group, width int) []draw.Line {
	plan, names := group.Plan, fleet.Some(group.Names)
	if plan.Refusal != nil {
		title := link.Count(len(group.Names), "minion", "minions") + " left out: " + names
		return append(draw.Wrap(themes.Warning, title, width), draw.Space(2).Before(width, plan.Refusal.String())...)
	}
	lines := append(draw.Wrap(themes.Accent, words.Group(group), width), draw.Space(2).Before(width, names)...)
	if plan.Change != nil {
		lines = append(lines, draw.Indent(2, Diff(plan.Change, width-2)[1:])...)
	}
	steps := plan.Steps
	if len(group.Names) > 1 && len(group.Busy) > 0 {
		steps = append(slices.Clip(steps), words.Busy(group))
	}
	for _, step := range steps {
		lines = append(lines, draw.Hang(draw.Muted("  - "), themes.Muted, step, width)...)
	}
	return lines
}

func (d *Dialog) underWay(width int) (head, body []draw.Line) {
	whole, steps, results := "Running", map[int]fleet.Progress{}, slices.Clone(d.results)
	for _, news := range d.news.Items() {
		switch {
		case news.Member == fleet.Whole:
			whole = news.Text
		case news.Result != nil:
			delete(steps, news.Member)
			results = append(results, *news.Result)
		default:
			steps[news.Member] = news
		}
	}
	if d.stopping {
		whole = "Stopping after this batch"
	}
	for _, member := range slices.Sorted(maps.Keys(steps)) {
		step := draw.Plain(words.Step(d.ready, steps[member]))
		body = append(body, draw.Join(draw.Muted("running").Fit(outcomeWidth), step).Cut(width))
	}
	for _, result := range slices.Backward(list.Last(results, latestShown)) {
		body = append(body, draw.Join(lead(result), draw.Plain(words.Result(result))).Cut(width))
	}
	done := fmt.Sprintf("%d of %d done", len(results), len(d.plan.Members))
	head = d.applying.Lines(draw.Dotted(whole, done, fleet.Tally(results)), width)
	return head, draw.Fill(body, max(len(body), latestShown))
}

func (d *Dialog) outcomes(width int) (lines []draw.Line) {
	worstFirst := func(a, b link.Result) int { return b.Outcome.Rank() - a.Outcome.Rank() }
	for _, result := range slices.SortedStableFunc(slices.Values(d.results), worstFirst) {
		lines = append(lines, lead(result).Before(width, words.Result(result))...)
	}
	return lines
}

func lead(result link.Result) draw.Line { return draw.State(result.Outcome).Fit(outcomeWidth) }
