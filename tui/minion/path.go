package minion

import (
	"slices"

	"saltlink/backend/link"
	"saltlink/backend/words"
	"saltlink/internal/list"
	"saltlink/themes"
	"saltlink/tui/draw"
	"saltlink/tui/widget"
)

// stepLooks goes from the best state to the worst.
var stepLooks = []stepLook{
	{link.StepOK, themes.Done, themes.Good}, {link.StepUnproven, "?", themes.Unknown},
	{link.StepBroken, themes.Missed, themes.Critical},
}

type stepLook struct {
	state link.StepState
	glyph string
	role  themes.Role
}

func rankOf(step link.PathStep) int {
	return max(0, slices.IndexFunc(stepLooks, func(look stepLook) bool { return look.state == step.State }))
}

// worstSteps gives each step once, as it is on the link where it is worst.
func worstSteps(path []link.PathStep) []link.PathStep {
	var steps []link.PathStep
	for _, step := range path {
		index := slices.IndexFunc(steps, func(other link.PathStep) bool { return other.Step == step.Step })
		if index < 0 {
			steps = append(steps, step)
		} else if rankOf(step) > rankOf(steps[index]) {
			steps[index] = step
		}
	}
	return steps
}

// pathLine shows the steps. selected is one of them, or -1.
func pathLine(s scene, selected, width int) draw.Line {
	steps, title := worstSteps(s.Snapshot.Path), " Job path  "
	if s.Snapshot.Status == link.StatusCritical &&
		!slices.ContainsFunc(steps, func(p link.PathStep) bool { return p.State == link.StepBroken }) {
		title = " Just now  " // between two losses
	}
	build := func(title string, short bool) draw.Line {
		line := draw.Join(draw.Pointer(selected >= 0), draw.Muted(title))
		reached := true
		for i, step := range steps {
			name, look := string(step.Step), stepLooks[rankOf(step)]
			if short && step.Step == link.StepAuthentication {
				name = "auth"
			}
			cell := draw.Join(draw.Plain(name+" "), draw.Text(look.role, look.glyph))
			if step.State == link.StepBroken {
				cell, reached = cell.As(look.role), false
			} else if !reached { // A tick here would read as if jobs got this far.
				cell = draw.Muted(name + " -")
			}
			if cell = s.faded([]draw.Line{cell})[0]; i == selected {
				cell = cell.As(themes.Selected)
			}
			line = draw.Join(line, draw.Space(min(i, 1)*2), cell)
		}
		return line
	}
	if line := build(title, false); line.Width() < width {
		return line
	}
	return build("", true)
}

func stepPage(name link.StepName, snapshot link.Snapshot) *widget.Page {
	return &widget.Page{Title: "Job path: " + string(name), Body: func(width int) []draw.Line {
		lines := draw.Wrap(themes.Strong, words.Question(name), width)
		for _, step := range list.Where(snapshot.Path, func(p link.PathStep) bool { return p.Step == name }) {
			age := ""
			if step.Age != 0 {
				age = step.Age.String()
			}
			lines = slices.Concat(lines, []draw.Line{nil}, draw.Fields(width, fields{
				{"Master", step.Master}, {"State", string(step.State)}, {"Evidence", step.Detail}, {"Age", age},
			}...))
		}
		if finding := findingAt(name, snapshot); finding != nil {
			lines = slices.Concat(lines, []draw.Line{nil, draw.Rule(draw.Muted(string(finding.Code)), nil, width)},
				headline(draw.Badge(finding.Severity), finding.Summary, width),
				draw.Section(words.Remedy, draw.Wrap(themes.Text, finding.Remedy, width)))
		}
		return lines
	}}
}

// findingAt returns the finding that explains a step that is not ok.
func findingAt(name link.StepName, snapshot link.Snapshot) *link.Finding {
	for i, finding := range snapshot.Findings {
		if finding.Step == name && finding.Severity != link.Info &&
			slices.ContainsFunc(snapshot.Path, func(p link.PathStep) bool {
				return p.Step == name && p.State != link.StepOK && (finding.Master == "" || finding.Master == p.Master)
			}) {
			return &snapshot.Findings[i]
		}
	}
	return nil
}
