package timeline

import (
	"time"

	"saltlink/backend/link"
	"saltlink/backend/words"
	"saltlink/themes"
	"saltlink/tui/draw"
)

// axis names both ends of the chart, and between them points at the mark or explains the shading.
func (c Chart) axis(g grid) draw.Line {
	left, right := "-"+link.Span(c.Span), "now"
	if end := time.Unix(0, g.end()); end.Before(c.Now) {
		left, right = words.Moment(time.Unix(0, g.start), c.Now), words.Moment(end, c.Now)
	}
	middle := c.legend(g)
	at := (g.cells - middle.Width()) / 2
	if !c.Mark.IsZero() {
		middle, at = draw.Accent(themes.Marker), min(int((c.Mark.UnixNano()-g.start)/g.step), g.cells-1)
	}
	line := draw.Join(label(left, at, false), middle, label(right, g.cells-at-middle.Width(), true))
	if c.Totals {
		line = draw.Join(line, label("total", totalWidth, true))
	}
	return line
}

func (c Chart) legend(g grid) draw.Line {
	for cell := range g.cells {
		if c.blind(g, cell) {
			return draw.Join(draw.Text(themes.Border, themes.LaneUnknown), draw.Muted(" not known"))
		}
	}
	return nil
}

// label fills the width, with the text at one end if there is room for it.
func label(text string, width int, right bool) draw.Line {
	switch {
	case len(text) >= width:
		return draw.Space(width)
	case right:
		return draw.Join(draw.Space(width-len(text)), draw.Muted(text))
	default:
		return draw.Muted(text).Fit(width)
	}
}
