package minion

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"saltlink/backend/link"
	"saltlink/backend/words"
	"saltlink/themes"
	"saltlink/tui/draw"
	"saltlink/tui/widget"
)

var (
	optionColumns = []draw.Column{
		{Title: words.OptionName.Title, Shrink: 18},
		{Title: words.OptionValue.Title},
		{Title: words.OptionSource.Title, Shrink: 12, Name: true},
	}
	jobColumns = []draw.Column{{Title: "JOB", Shrink: 20, Name: true}, {Title: "EVERY"}, {Title: "STATE", Shrink: 10}}
)

type configView struct {
	// cursor counts options, and scroll the lines that their values wrap to.
	cursor, scroll widget.Cursor
}

// options puts those that someone set before the defaults, and among each those that lead to the masters first.
func options(snapshot link.Snapshot) []link.Option {
	rank := func(option link.Option) (rank int) {
		if option.Source == "" {
			rank += 2
		}
		if !strings.Contains(option.Name, "master") && !strings.HasSuffix(option.Name, "port") {
			rank++
		}
		return rank
	}
	return slices.SortedStableFunc(slices.Values(snapshot.Options), func(a, b link.Option) int {
		return rank(a) - rank(b)
	})
}

func (v *configView) press(pressed tea.KeyMsg, s scene) bool {
	return v.cursor.Move(pressed, len(s.Snapshot.Options))
}

func (v *configView) lines(s scene, area draw.Size) []draw.Line {
	const frame = 2
	jobs, list := draw.Clip(jobLines(s, area.Width), area.Height/2), options(s.Snapshot)
	height := area.Height - frame - len(jobs)
	v.cursor.Window(len(list), height)
	title := draw.Spaced(2, draw.Strong("Connection options"), draw.Muted(s.Snapshot.ConfigDir).CutMiddle(area.Width/2))
	if len(list) == 0 {
		return slices.Concat([]draw.Line{draw.Rule(title, nil, area.Width)},
			remark("No option could be read. "+s.Snapshot.Summary, area.Width), jobs)
	}
	table, starts := optionTable(list, area.Width)
	rows := table.Lines(area.Width-1, starts[v.cursor.Index])
	// Scroll to the option's last line and then to its first, to show as much of it as fits.
	v.scroll.Index = starts[v.cursor.Index+1] - 1
	v.scroll.Window(len(table.Rows), height)
	v.scroll.Index = starts[v.cursor.Index]
	from, to := v.scroll.Window(len(table.Rows), height)
	var place draw.Line
	if to-from < len(table.Rows) {
		place = draw.Muted(fmt.Sprintf("%d of %d", v.cursor.Index+1, len(list)))
	}
	return slices.Concat([]draw.Line{draw.Rule(title, place, area.Width), rows[0]}, rows[1+from:1+to], jobs)
}

// optionTable wraps each value, and returns the row at which each option starts, and the row after the last.
func optionTable(list []link.Option, width int) (table draw.Table, starts []int) {
	const frame, longestSource, leastValue = draw.Gutter + 5, 28, 20
	table.Columns = optionColumns
	names, sources := 0, len("default")
	for _, option := range list {
		names, sources = max(names, len(option.Name)), max(sources, min(len(option.Source), longestSource))
	}
	for _, option := range list {
		name, role, source := draw.Plain(option.Name), themes.Strong, draw.Cell(words.OptionSource.Of(option))
		if option.Source == "" {
			name, role = draw.Muted(option.Name), themes.Text
		}
		starts = append(starts, len(table.Rows))
		for _, value := range valueLines(role, option.Value, max(width-frame-names-sources, leastValue)) {
			table.Rows, name, source = append(table.Rows, []draw.Line{name, value, source}), nil, nil
		}
	}
	return table, append(starts, len(table.Rows))
}

// valueLines wraps a list. One long word, such as a path, is cut, and its page has it whole.
func valueLines(role themes.Role, value string, width int) []draw.Line {
	if !strings.Contains(value, " ") {
		return []draw.Line{draw.Text(role, value).CutMiddle(width)}
	}
	return draw.Wrap(role, value, width)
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
		} else if job.Disabled {
			state = draw.Warning("switched off")
		}
		table.Rows = append(table.Rows,
			s.faded([]draw.Line{draw.Plain(job.Name), draw.Plain(job.Every.String()), state}))
	}
	return append([]draw.Line{nil, heading("Live schedule", s.staleness(), width)}, table.Lines(width-1, -1)...)
}

func (v *configView) page(s scene) *widget.Page {
	list := options(s.Snapshot)
	if v.cursor.Index >= len(list) {
		return nil
	}
	option := list[v.cursor.Index]
	return &widget.Page{Title: option.Name, Body: func(width int) []draw.Line {
		return draw.Fields(width, fields{
			{words.OptionValue.Title, option.Value},
			{words.OptionSource.Title, cmp.Or(option.Source, "no file: this is Salt's default")},
			{"Directory", s.Snapshot.ConfigDir},
		}...)
	}}
}
