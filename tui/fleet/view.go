package fleet

import (
	"fmt"
	"slices"
	"time"

	"saltlink/backend/words"
	"saltlink/tui/draw"
)

// sentenceWidth is the window from which rows have room for a finding's sentence in place of its code.
const sentenceWidth = 130

// uploader is a host that tells, without waiting, how an upload to it is going.
type uploader interface{ Status() string }

// View draws the summary, the rows that are on the screen, and the verdict on the selected one.
func (s *Screen) View(area draw.Size, _ time.Time) []draw.Line {
	const frame = 2
	top := s.summary.lines(area.Rows(area.Height / 3))
	verdictRows := 1 + min(area.Height/20, 1)
	verdict := draw.Fill(draw.Clip(s.verdict(area.Width), verdictRows), verdictRows)
	height := area.Height - len(top) - len(verdict)
	from, to := s.cursor.Window(len(s.roster.shown), height-frame)
	list := append([]draw.Line{s.heading(area.Width)}, s.table(from, to, area.Width)...)
	return slices.Concat(top, draw.Fill(list, height), verdict)
}

func (s *Screen) heading(width int) draw.Line {
	var faults, ticked draw.Line
	if s.faults {
		faults = draw.Accent("faults only")
	}
	if count := len(s.roster.ticked); count > 0 {
		ticked = draw.Accent(fmt.Sprintf("%d selected", count))
	}
	title := draw.Spaced(2, draw.Strong("Minions"), draw.Muted(orders[s.order].name), faults, s.filter.Line())
	return draw.Rule(title, draw.Spaced(2, ticked, s.cursor.Place(len(s.roster.shown))), width)
}

func (s *Screen) table(from, to, width int) []draw.Line {
	if from == to {
		return []draw.Line{draw.Join(draw.Space(draw.Gutter), draw.Muted("No minion matches."))}
	}
	table := draw.Table{Columns: columns}
	for _, each := range s.roster.shown[from:to] {
		cells := each.cells(s.roster.ticked[each.Key], s.summary.names, width >= sentenceWidth)
		if host, tells := s.hosts[each.Key.Host].(uploader); tells && host.Status() != "" {
			cells[len(cells)-1] = draw.Muted(host.Status())
		}
		table.Rows = append(table.Rows, cells)
	}
	if !s.summary.hosts {
		table.Hide(hostColumn)
	}
	return table.Lines(width-1, s.cursor.Index-from)
}

func (s *Screen) verdict(width int) []draw.Line {
	selected := s.selected()
	if selected == nil || selected.Waiting() {
		return nil
	}
	name := words.Minion(selected.Snapshot.Host, selected.Snapshot.ID)
	lead := draw.Join(draw.Space(draw.Gutter),
		draw.Text(draw.Tone(selected.Snapshot.Status), name).CutMiddle(width/3), draw.Plain(": "))
	return lead.Before(width-2, selected.Snapshot.Summary)
}
