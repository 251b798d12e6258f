package timeline

import (
	"cmp"
	"math"
	"slices"
	"time"

	"saltlink/backend/link"
	"saltlink/themes"
	"saltlink/tui/draw"
)

const (
	noMaster   = "no master"
	widestName = 18
	totalWidth = 8
	// sliver is the share of a cell below which a stretch is drawn as a line.
	sliver = 0.2
)

// Chart draws a lane for each master, one for the time on none, and an axis.
type Chart struct {
	Timeline *Timeline
	// Masters are the configured ones. Others that the history names follow them.
	Masters []string
	Names   draw.Names
	// Now is the right end, and Through the last moment with evidence.
	Now, Through time.Time
	Span         time.Duration
	// Mark is a moment to point at. The chart moves back in time to show it.
	Mark time.Time
	// Totals adds to each lane its time over the whole history.
	Totals bool
}

// ChartFrame is the rows that a chart has besides its masters' lanes.
const ChartFrame = 2

// grid maps cells to time. Cells lie on a fixed raster, so that a chart at rest is not drawn anew each second.
type grid struct {
	start, step, through int64
	cells                int
}

func (g grid) end() int64 { return g.start + g.step*int64(g.cells) }

func (g grid) bounds(cell int) (from, to int64) {
	from = g.start + int64(cell)*g.step
	return from, min(from+g.step, g.through)
}

// Height returns the rows that show every lane.
func (c Chart) Height() int { return len(c.masters()) + ChartFrame }

func (c Chart) masters() []string {
	masters := slices.Clone(c.Masters)
	for _, master := range c.Timeline.masters {
		if !slices.Contains(c.Masters, master) {
			masters = append(masters, master)
		}
	}
	return masters
}

// Lines draws the chart. With too few rows it shows the masters that were used most in its span.
func (c Chart) Lines(area draw.Size) []draw.Line {
	masters, labels := c.masters(), len(noMaster)
	for _, master := range masters {
		labels = min(max(labels, draw.Plain(c.label(master)).Width()), widestName)
	}
	cells := area.Width - draw.Gutter - labels - 2
	if c.Totals {
		cells -= totalWidth
	}
	c = c.paced(cells)
	g := c.grid(max(cells, 1))
	row := func(label draw.Line, of *lane) draw.Line {
		return draw.Join(draw.Space(draw.Gutter), label.CutMiddle(labels).Fit(labels+1), c.track(of, g), c.total(of))
	}
	var lines []draw.Line
	for _, master := range c.busiest(masters, g, area.Height-ChartFrame) {
		lines = append(lines, row(draw.Plain(c.label(master)), c.Timeline.lanes[master]))
	}
	return append(lines, row(draw.Muted(noMaster), &c.Timeline.none),
		draw.Join(draw.Space(draw.Gutter+labels+1), c.axis(g)))
}

// paced lets time pass in steps since the last event, the longer the wider the chart, since each step
// sends whole lanes to the terminal. An event, or the end of the evidence, shows at once.
func (c Chart) paced(cells int) Chart {
	const perCell = 20 * time.Millisecond
	if events := c.Timeline.Events; len(events) > 0 && c.Through.Equal(c.Now) && !c.Totals {
		step := perCell * time.Duration(max(cells, 1))
		if quiet := c.Now.Sub(events[len(events)-1].At); quiet > step {
			c.Now = c.Now.Add(-quiet % step)
			c.Through = c.Now
		}
	}
	return c
}

func (c Chart) label(master string) string { return cmp.Or(c.Names.Of(master), "unnamed") }

func (c Chart) grid(cells int) grid {
	end := c.Now
	if !c.Mark.IsZero() && c.Mark.Before(end.Add(-c.Span*19/20)) {
		end = c.Mark.Add(c.Span / 2)
	}
	step := int64(c.Span) / int64(cells)
	last := (end.UnixNano() - 1) / step
	return grid{start: (last + 1 - int64(cells)) * step, step: step, through: c.Through.UnixNano(), cells: cells}
}

func (c Chart) busiest(masters []string, g grid, count int) []string {
	used := func(master string) time.Duration {
		covered, _ := c.Timeline.lanes[master].cover(g.start, min(g.end(), g.through))
		return covered
	}
	ranked := slices.SortedStableFunc(slices.Values(masters), func(a, b string) int {
		return cmp.Compare(used(b), used(a))
	})
	ranked = ranked[:max(min(count, len(ranked)), 0)]
	return slices.DeleteFunc(masters, func(master string) bool { return !slices.Contains(ranked, master) })
}

func (c Chart) track(of *lane, g grid) draw.Line {
	line := make(draw.Line, 0, g.cells)
	for cell := range g.cells {
		role, glyph := c.look(of, g, cell)
		line = append(line, draw.Repeat(role, glyph, 1)...)
	}
	return line
}

// look picks what a cell shows. The lane of no master also marks the cells that are mostly without evidence.
func (c Chart) look(of *lane, g grid, cell int) (themes.Role, string) {
	switch glyph, none := shape(of, g, cell), of == &c.Timeline.none; {
	case glyph != "" && none:
		return themes.Critical, glyph
	case glyph != "":
		return themes.Good, glyph
	case !none:
		return themes.Text, " "
	case c.blind(g, cell):
		return themes.Border, themes.LaneUnknown
	default:
		return themes.Border, themes.LaneEmpty
	}
}

func (c Chart) blind(g grid, cell int) bool {
	from, to := g.bounds(cell)
	if len(c.Timeline.Periods) == 0 || to <= max(from, c.Timeline.Periods[0].Start.UnixNano()) {
		return true
	}
	unknown, _ := c.Timeline.unknown.cover(from, to)
	return int64(unknown) > (to-from)/2
}

// shape picks the glyph for what a lane covers of a cell. However short, a stretch leaves a trace.
func shape(of *lane, g grid, cell int) string {
	from, to := g.bounds(cell)
	covered, stretches := of.cover(from, to)
	early, _ := of.cover(from, (from+to)/2)
	switch share := float64(covered) / float64(to-from); {
	case covered == 0:
		return ""
	case share > 0.75:
		return themes.LaneFull
	case share < sliver && besideMore(of, g, cell):
		return ""
	case share < sliver:
		return themes.LaneBrief
	case stretches > 1:
		return themes.LaneMixed
	case early*2 > covered:
		return themes.LaneEnding
	default:
		return themes.LaneOpening
	}
}

// besideMore tells that a neighbouring cell shows the lane, so that a sliver is only its edge.
func besideMore(of *lane, g grid, cell int) bool {
	return slices.ContainsFunc([]int{cell - 1, cell + 1}, func(neighbour int) bool {
		covered, _ := of.cover(g.bounds(neighbour))
		return float64(covered) >= sliver*float64(g.step)
	})
}

func (c Chart) total(of *lane) draw.Line {
	if !c.Totals {
		return nil
	}
	text := "-"
	if covered, _ := of.cover(math.MinInt64, c.Through.UnixNano()); covered > 0 {
		text = link.Span(covered)
	}
	return draw.Join(draw.Space(totalWidth-len(text)), draw.Plain(text))
}
