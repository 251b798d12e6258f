package minion

import (
	"slices"

	"saltlink/backend/link"
	"saltlink/tui/draw"
)

// wideWindow is the width from which the details stand beside the Link view, which then has overviewWidth at least.
const wideWindow, overviewWidth = 136, 84

// withDetails sets beside the overview what enter would show, and the evidence for each step of the job path.
func (v *linkView) withDetails(s scene, area draw.Size) []draw.Line {
	left := draw.Size{Width: max(overviewWidth, area.Width*11/20), Height: area.Height}
	width := area.Width - left.Width - 3
	var details []draw.Line
	// A verdict with no finding has only figures to add, which would have a slow terminal redraw every second.
	if row := v.selected(s.Snapshot); row != (item{}) {
		page := v.page(s)
		details = slices.Concat([]draw.Line{nil, heading(page.Title, nil, width)}, page.Body(width))
	}
	if len(s.Snapshot.Path) > 0 {
		details = slices.Concat(details, []draw.Line{nil, heading("Job path", s.staleness(), width)},
			stepLines(worstSteps(s.Snapshot.Path), width))
	}
	lines := draw.Fill(v.overview(s, left), area.Height)
	for i, line := range draw.Clip(details, area.Height) {
		if line != nil {
			lines[i] = draw.Join(lines[i].Fit(left.Width), draw.Space(2), line.Cut(width))
		}
	}
	return lines
}

func stepLines(steps []link.PathStep, width int) (lines []draw.Line) {
	for _, step := range steps {
		look := stepLooks[rankOf(step)]
		name := draw.Plain(" " + string(step.Step)).Fit(len(link.StepAuthentication) + 3)
		lines = append(lines, draw.Join(draw.Text(look.role, look.glyph), name).Before(width, step.Detail)...)
	}
	return lines
}
