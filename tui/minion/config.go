package minion

import (
	"cmp"
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"saltlink/backend/link"
	"saltlink/themes"
	"saltlink/tui/draw"
	"saltlink/tui/widget"
)

var (
	optionColumns = []draw.Column{{Title: "OPTION", Shrink: 20}, {Title: "VALUE", Shrink: 10}, {Title: "SET IN", Shrink: 20, Name: true}}
	jobColumns    = []draw.Column{{Title: "JOB", Shrink: 20, Name: true}, {Title: "EVERY"}, {Title: "STATE", Shrink: 10}}
)

// configView lists the link options with their sources, and the link's jobs in the live schedule.
type configView struct{ cursor widget.Cursor }

// options puts those that someone set before the defaults.
func options(snapshot link.Snapshot) []link.Option {
	unset := func(option link.Option) bool { return option.Source == "" }
	return slices.Concat(slices.DeleteFunc(slices.Clone(snapshot.Options), unset),
		slices.DeleteFunc(slices.Clone(snapshot.Options), func(option link.Option) bool { return !unset(option) }))
}

func (v *configView) press(pressed tea.KeyMsg, s scene) bool {
	return v.cursor.Move(pressed, len(s.Snapshot.Options))
}

func (v *configView) lines(s scene, area draw.Size) []draw.Line {
	const frame = 2
	jobs, list := draw.Clip(jobLines(s, area.Width), area.Height/2), options(s.Snapshot)
	from, to := v.cursor.Window(len(list), area.Height-frame-len(jobs))
	title := draw.Spaced(2, draw.Strong("Link options"), draw.Muted(s.Snapshot.ConfigDir).CutMiddle(area.Width/2))
	lines := []draw.Line{draw.Rule(title, v.cursor.Place(len(list)), area.Width)}
	if len(list) == 0 {
		return slices.Concat(lines, remark(themes.Muted, "No option could be read. "+s.Snapshot.Summary, area.Width), jobs)
	}
	table := draw.Table{Columns: optionColumns}
	for _, option := range list {
		cells := []draw.Line{draw.Plain(option.Name), draw.Strong(option.Value), draw.Plain(option.Source)}
		if option.Source == "" {
			cells = []draw.Line{draw.Muted(option.Name), draw.Plain(option.Value), draw.Muted("default")}
		}
		table.Rows = append(table.Rows, cells)
	}
	rows := table.Lines(area.Width-1, v.cursor.Index)
	return slices.Concat(lines, rows[:1], rows[1+from:1+to], jobs)
}

func jobLines(s scene, width int) []draw.Line {
	if len(s.Snapshot.Jobs) == 0 {
		return nil
	}
	table := draw.Table{Columns: jobColumns}
	for _, job := range s.Snapshot.Jobs {
		state := draw.Text(themes.Good, "in use")
		if job.Leftover {
			state = draw.Muted("leftover, harmless")
		}
		table.Rows = append(table.Rows, s.faded([]draw.Line{draw.Plain(job.Name), draw.Plain(job.Every.String()), state}))
	}
	return append([]draw.Line{heading("Live schedule", s.staleness(), width)}, table.Lines(width-1, -1)...)
}

func (v *configView) page(s scene) *widget.Page {
	list := options(s.Snapshot)
	if v.cursor.Index >= len(list) {
		return nil
	}
	option := list[v.cursor.Index]
	return &widget.Page{Title: option.Name, Body: func(width int) []draw.Line {
		return draw.Fields(width, [2]string{"Value", option.Value}, [2]string{"Set in", cmp.Or(option.Source, "no file: this is Salt's default")},
			[2]string{"Directory", s.Snapshot.ConfigDir})
	}}
}
