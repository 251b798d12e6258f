//go:build linux

package main

import (
	"fmt"
	"html"
	"slices"
	"strings"

	"github.com/hinshun/vt10x"

	"saltlink/themes"
)

const (
	cellWidth, cellHeight, margin = 9, 19, 14
	foreground, background        = "#d8dee9", "#161a21"
	// bold is the emulator's bit, which it does not export.
	bold = 1 << 2
)

// shape is a glyph that is drawn as a rectangle, in shares of its cell, since fonts leave seams between such glyphs.
type shape struct{ x, y, width, height, opacity float64 }

func shapeOf(glyph rune) (shape, bool) {
	if step := slices.Index([]rune(themes.Bars), glyph); step >= 0 && string(glyph) != themes.LaneFull {
		height := float64(step+1) / 10
		return shape{0, 0.8 - height, 1, height, 1}, true
	}
	found, ok := map[string]shape{
		themes.LaneFull: {0, 0.1, 1, 0.8, 1}, themes.LaneEnding: {0, 0.1, 0.5, 0.8, 1},
		themes.LaneOpening: {0.5, 0.1, 0.5, 0.8, 1},
		themes.LaneMixed:   {0, 0.1, 1, 0.8, 0.6}, themes.LaneUnknown: {0, 0.1, 1, 0.8, 0.35},
		themes.Horizontal: {0, 0.5, 1, 0.06, 1}, themes.Vertical: {0.45, 0.1, 0.15, 0.8, 1},
	}[string(glyph)]
	return found, ok
}

// frameSeconds is how long each screen stands.
const frameSeconds = 4

// animation shows the frames in turn, for ever. A viewer that runs no animation shows the first.
func animation(frames []string) string {
	var out strings.Builder
	width, height := columns*cellWidth+2*margin, rows*cellHeight+2*margin
	fmt.Fprintf(&out, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" `+
		`viewBox="0 0 %[1]d %[2]d" font-size="15" `+
		`font-family="ui-monospace, Menlo, Consolas, 'DejaVu Sans Mono', monospace">`+"\n", width, height)
	fmt.Fprintf(&out, "<title>The saltlink console finds out why minions do not answer, and fixes them</title>\n"+
		"<style>g { animation: show %ds step-end infinite } g + g { opacity: 0 }\n"+
		"@keyframes show { 0%% { opacity: 1 } %d%%, 100%% { opacity: 0 } }</style>\n"+
		`<rect width="100%%" height="100%%" rx="8" fill="%s"/>`+"\n",
		frameSeconds*len(frames), 100/len(frames), background)
	for i, shapes := range frames {
		fmt.Fprintf(&out, `<g style="animation-delay: %ds">`+"\n%s</g>\n", i*frameSeconds, shapes)
	}
	return out.String() + "</svg>\n"
}

func frame(screen vt10x.Terminal) string {
	screen.Lock()
	defer screen.Unlock()
	var out strings.Builder
	for y := range rows {
		for x := 0; x < columns; {
			first := screen.Cell(x, y)
			text := []rune{first.Char}
			for x++; x < columns && joins(first, screen.Cell(x, y)); x++ {
				text = append(text, screen.Cell(x, y).Char)
			}
			paint(&out, first, text, x-len(text), y)
		}
		out.WriteString("\n")
	}
	return out.String()
}

// joins tells whether two cells belong to one word, one stretch of blanks or one shape.
func joins(a, b vt10x.Glyph) bool {
	lone := func(glyph rune) bool { return glyph <= ' ' || glyph > '~' }
	drawn, _ := shapeOf(a.Char)
	alike := a.FG == b.FG && a.BG == b.BG && a.Mode&bold == b.Mode&bold
	return alike && (!lone(a.Char) && !lone(b.Char) || a.Char == b.Char && (a.Char == ' ' || drawn.width == 1))
}

func paint(out *strings.Builder, style vt10x.Glyph, text []rune, column, row int) {
	x, y, width := float64(margin+column*cellWidth), float64(margin+row*cellHeight), float64(len(text)*cellWidth)
	box := func(s shape, fill string) {
		fmt.Fprintf(out, `<rect x="%.1f" y="%.1f" width="%.1f" height="%.1f" fill="%s" `+
			`opacity="%g" shape-rendering="crispEdges"/>`,
			x+s.x*width, y+s.y*cellHeight, s.width*width, s.height*cellHeight, fill, s.opacity)
	}
	if style.BG != vt10x.DefaultBG {
		box(shape{0, 0, 1, 1, 1}, colour(style.BG))
	}
	if drawn, ok := shapeOf(text[0]); ok {
		box(drawn, colour(style.FG))
	} else if text[0] > ' ' {
		weight := map[bool]string{true: ` font-weight="bold"`}[style.Mode&bold != 0]
		fmt.Fprintf(out, `<text x="%g" y="%g" textLength="%g" fill="%s"%s>%s</text>`, x, y+14, width, colour(style.FG),
			weight, html.EscapeString(string(text)))
	}
}

func colour(c vt10x.Color) string {
	switch c {
	case vt10x.DefaultFG:
		return foreground
	case vt10x.DefaultBG:
		return background
	default:
		return fmt.Sprintf("#%06x", uint32(c))
	}
}
