package masterscreen

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"saltlink/backend/link"
	"saltlink/backend/words"
	"saltlink/themes"
	"saltlink/tui/draw"
	"saltlink/tui/widget"
)

// layout says how each column of words.Accepted gives way.
var layout = []draw.Column{
	{Shrink: 16, Name: true}, {Least: 9}, {Shrink: 15, Drop: 1, Name: true},
	{Least: 6, Drop: 2}, {}, {Shrink: 16, Drop: 3},
}

const linkColumn, evidenceColumn = 1, 5

func (s *Screen) Title() draw.Line {
	if s.view.At.IsZero() {
		return draw.Strong("master")
	}
	address := fmt.Sprintf("%s port %d", s.view.Interface, s.view.PublishPort)
	return draw.Spaced(2, draw.Strong("master"), draw.Muted(draw.Dotted(address, s.view.Transport)))
}

func (s *Screen) Freshness(now time.Time) draw.Line { return widget.Freshness(s.view.At, now) }

// View gives the sockets and keys a third of the height at most, and the minions the rest.
func (s *Screen) View(area draw.Size, _ time.Time) []draw.Line {
	if s.view.At.IsZero() {
		return nil
	}
	head := draw.Indent(1, draw.Wrap(themes.Strong, s.view.Summary(), area.Width-2))
	foot := draw.Clip(draw.Indent(1, s.troubles(area.Width-2)), area.Height/3)
	height := area.Height - len(head) - len(foot) - 1
	table := draw.Fill(s.table(area.Width, height), height)
	return slices.Concat(head, []draw.Line{s.heading(area.Width)}, table, foot)
}

func (s *Screen) heading(width int) draw.Line {
	var pinging, faults draw.Line
	if s.pinging {
		pinging = draw.Muted("pinging")
	}
	if s.faults {
		faults = draw.Muted("faults only")
	}
	return draw.Rule(draw.Spaced(2, s.filter.Line(), faults, pinging), s.cursor.Place(len(s.shown)), width)
}

func (s *Screen) table(width, height int) []draw.Line {
	from, to := s.cursor.Window(len(s.shown), height-1)
	texts, table := words.Accepted(s.shown[from:to]), draw.Table{Columns: slices.Clone(layout)}
	for i, title := range texts[0] {
		table.Columns[i].Title = title
	}
	for i, row := range texts[1:] {
		_, status := s.shown[from+i].State()
		roles := [...]themes.Role{linkColumn: draw.Tone(status), evidenceColumn: themes.Muted}
		var cells []draw.Line
		for column, text := range row {
			cells = append(cells, draw.Text(roles[column], text))
		}
		table.Rows = append(table.Rows, cells)
	}
	return table.Lines(width, s.cursor.Index-from)
}

func (s *Screen) troubles(width int) (lines []draw.Line) {
	add := func(label string, role themes.Role, text string) {
		if text != "" {
			lines = append(lines, draw.Text(role, label).Fit(len("rejected  ")).Before(width, text)...)
		}
	}
	add("pending", themes.Warning, strings.Join(s.view.Pending, " "))
	for _, socket := range s.view.Dead {
		add("dead", themes.Critical, socket.String())
	}
	if len(s.view.Dead) > 0 {
		add("", themes.Text, "`saltlink master drop` ends dead sockets.")
	}
	add("denied", themes.Warning, strings.Join(s.view.Denied, " "))
	add("rejected", themes.Muted, strings.Join(s.view.Rejected, " "))
	for _, note := range s.view.Notes {
		add("note", themes.Muted, note)
	}
	return lines
}

func (s *Screen) details(width int) []draw.Line {
	var lines []draw.Line
	if len(s.shown) > 0 {
		m := s.shown[s.cursor.Index]
		state, _ := m.State()
		starts := ""
		if m.Starts != nil {
			starts = fmt.Sprintf("%s in %s", link.Count(*m.Starts, "start event", "start events"), s.view.Listened)
		}
		fields := [][2]string{
			{"Minion", m.ID}, {"Link", state + ": " + m.Why}, {"Address", m.Place()}, {"Starts", starts},
		}
		lines = append(draw.Fields(width, fields...), nil)
	}
	return append(lines, s.troubles(width)...)
}
