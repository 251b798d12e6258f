package fleet

import (
	"fmt"
	"slices"
	"time"

	"saltlink/backend/fleet"
	"saltlink/backend/link"
	"saltlink/internal/list"
	"saltlink/themes"
	"saltlink/tui/draw"
)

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
		attached := draw.Plain(fmt.Sprintf(" %4d attached  ", master.Attached))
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
