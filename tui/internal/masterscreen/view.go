package masterscreen

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"saltlink/backend/link"
	"saltlink/backend/printout"
	"saltlink/backend/triage"
	"saltlink/backend/words"
	"saltlink/themes"
	"saltlink/tui/draw"
	"saltlink/tui/widget"
)

// layout says how each column of printout.Accepted gives way.
var layout = []draw.Column{
	{Shrink: 16, Name: true}, {Least: 9}, {Shrink: 15, Drop: 1, Name: true},
	{Least: 6, Drop: 2}, {}, {Shrink: 16, Drop: 3},
}

const linkColumn, heardColumn, startsColumn, evidenceColumn = 1, 3, 4, 5

func (s *Screen) Title() draw.Line {
	if s.view.At.IsZero() {
		return draw.Strong("master")
	}
	if len(s.view.Masters) > 1 {
		return draw.Strong(link.Count(len(s.view.Masters), "master", "masters"))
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
	head := draw.Indent(1, draw.Clip(s.verdicts(area.Width-2), area.Height/2))
	foot := draw.Clip(draw.Indent(1, s.troubles(area.Width-2)), area.Height/3)
	height := area.Height - len(head) - len(foot) - 1
	table := draw.Fill(s.table(area.Width, height), height)
	return slices.Concat(head, []draw.Line{s.heading(area.Width)}, table, foot)
}

// verdicts gives the masters that are not well, the count of minions, and then the causes.
func (s *Screen) verdicts(width int) (lines []draw.Line) {
	for _, h := range s.view.Masters {
		if h.Status != link.StatusOK {
			badge := draw.Text(draw.Tone(h.Status).Badge(), " "+words.Capitals(h.Status)+" ")
			lines = append(lines, draw.Join(badge, draw.Plain(" "+h.Name()+": ")).Before(width, h.Summary)...)
		}
	}
	lines = append(lines, draw.Wrap(themes.Strong, s.view.Summary(), width)...)
	for _, group := range s.groups() {
		lines = append(lines, draw.Text(draw.Tone(group.Minions[0].Status), printout.Group(group)).Cut(width))
	}
	return lines
}

func (s *Screen) heading(width int) draw.Line {
	var pinging, faults draw.Line
	if s.pinging {
		pinging = draw.Muted("pinging")
	}
	if s.triaging {
		pinging = draw.Muted("pinging, and asking the hosts")
	}
	if s.faults {
		faults = draw.Muted("faults only")
	}
	return draw.Rule(draw.Spaced(2, s.filter.Line(), faults, pinging), s.cursor.Place(len(s.shown)), width)
}

func (s *Screen) table(width, height int) []draw.Line {
	from, to := s.cursor.Window(len(s.shown), height-1)
	texts, table := printout.Accepted(s.shown[from:to]), draw.Table{Columns: slices.Clone(layout)}
	for i, title := range texts[0] {
		table.Columns[i].Title = title
	}
	for i, row := range texts[1:] {
		_, status := s.shown[from+i].State()
		roles := [...]themes.Role{linkColumn: draw.Tone(status), evidenceColumn: themes.Muted}
		if known, found := s.causes[row[0]]; found {
			row[linkColumn], row[evidenceColumn] = printout.Cause(triage.CauseOf(known.Snapshot)), known.Summary
			roles[linkColumn] = draw.Tone(known.Status)
		}
		var cells []draw.Line
		for column, text := range row {
			cells = append(cells, draw.Text(roles[column], text))
		}
		table.Rows = append(table.Rows, cells)
	}
	for _, column := range []int{startsColumn, heardColumn} {
		if !slices.ContainsFunc(texts[1:], func(row []string) bool { return row[column] != "-" }) {
			table.Hide(column)
		}
	}
	return table.Lines(width, s.cursor.Index-from)
}

func (s *Screen) troubles(width int) (lines []draw.Line) {
	add := func(label string, role themes.Role, text string) {
		if text != "" {
			lines = append(lines, draw.Text(role, label).Fit(len("rejected  ")).Before(width, text)...)
		}
	}
	if known, found := s.causes[s.selected().ID]; found {
		add("why", draw.Tone(known.Status), known.ID+": "+known.Summary)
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
			{"Minion", m.ID}, {"State", state + ": " + m.Why}, {"Address", m.Place()}, {"Starts", starts},
		}
		lines = append(draw.Fields(width, fields...), nil)
	}
	for _, h := range s.view.Masters {
		for _, f := range h.Findings {
			fields := [][2]string{{"Master", h.Name() + ": " + f.Summary}, {words.Remedy, f.Remedy}}
			lines = append(append(lines, draw.Fields(width, fields...)...), nil)
		}
	}
	return append(lines, s.troubles(width)...)
}
