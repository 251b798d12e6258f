package fleet

import (
	"fmt"
	"slices"
	"time"

	"saltlink/backend/fleet"
	"saltlink/backend/link"
	"saltlink/backend/words"
	"saltlink/internal/list"
	"saltlink/themes"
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

type summary struct {
	statuses map[link.Status]int
	waiting  int
	masters  []fleet.Master
	names    draw.Names
	// hosts tells that some host's name says more than its minion's.
	hosts    bool
	received time.Time
}

func summarize(rows []*row) summary {
	sum := summary{statuses: map[link.Status]int{}}
	var masters fleet.Masters
	for _, each := range rows {
		if each.Waiting() {
			sum.waiting++
			continue
		}
		sum.statuses[each.Snapshot.Status]++
		sum.hosts = sum.hosts || each.Snapshot.Host != link.LocalHost && each.Snapshot.Host != each.name
		if each.Received.After(sum.received) {
			sum.received = each.Received
		}
		if !each.Stale { // what a stale row shows of its masters is old
			masters.Add(&each.Snapshot)
		}
	}
	sum.masters = masters.List()
	sum.names = draw.Shorten(list.Map(sum.masters, func(master fleet.Master) string { return master.Name }))
	return sum
}

// lines draws the counts and each master. Where not all of them fit, those in trouble come first.
func (s summary) lines(area draw.Size) []draw.Line {
	masters, room := s.masters, max(area.Height-1, 1)
	var more draw.Line
	if len(masters) > room {
		masters = slices.SortedStableFunc(slices.Values(masters), func(a, b fleet.Master) int {
			return b.Status().Rank() - a.Status().Rank()
		})
		masters, more = masters[:room], draw.Muted(link.Count(len(masters)-room, "more master", "more masters")+" ")
	}
	lines, width := []draw.Line{draw.Spread(s.counts(), more, area.Width)}, 0
	for _, master := range masters {
		width = min(max(width, draw.Plain(s.names.Of(master.Name)).Width()), area.Width/3)
	}
	for _, master := range masters {
		role := draw.Tone(master.Status())
		if role == themes.Good {
			role = themes.Muted
		}
		name := draw.Strong(s.names.Of(master.Name)).CutMiddle(width).Fit(width)
		attached := draw.Plain(fmt.Sprintf(" %4d connected  ", master.Attached))
		line := draw.Join(draw.Space(draw.Gutter), name, attached, draw.Text(role, master.Verdict()))
		lines = append(lines, line.Cut(area.Width))
	}
	return lines
}

func (s summary) counts() draw.Line {
	var counts []draw.Line
	for _, status := range []link.Status{link.StatusCritical, link.StatusUnknown, link.StatusWarning, link.StatusOK} {
		if count := s.statuses[status]; count > 0 {
			counts = append(counts, draw.Text(draw.Tone(status).Badge(), fmt.Sprintf(" %d %s ", count, status)))
		}
	}
	if s.waiting > 0 {
		counts = append(counts, draw.Muted(fmt.Sprintf("%d waiting", s.waiting)))
	}
	return draw.Join(draw.Space(1), draw.Spaced(1, counts...))
}
