package themes

import (
	"strings"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
)

// The glyphs. Each is one cell wide, and so is its ASCII twin, so a layout is the same in both sets.
const (
	Pointer   = "▸"
	Arrow     = "→"
	Swap      = "↔"
	Ellipsis  = "…"
	Separator = "·"
	Live      = "●"
	Done      = "✓"
	Missed    = "×"
	Above     = "↑"
	Below     = "↓"
	Marker    = "▲"

	LaneFull    = "█"
	LaneEnding  = "▌"
	LaneOpening = "▐"
	LaneMixed   = "▒"
	LaneBrief   = "│"
	LaneUnknown = "░"
	LaneEmpty   = "·"

	Horizontal  = "─"
	Vertical    = "│"
	TopLeft     = "╭"
	TopRight    = "╮"
	BottomLeft  = "╰"
	BottomRight = "╯"

	// Bars are the steps of a sparkline, lowest first.
	Bars = "▁▂▃▄▅▆▇█"
	// Spinner holds the frames of a spinner.
	Spinner = "◐◓◑◒"
)

var twins = strings.NewReplacer(
	Pointer, ">", Arrow, ">", Swap, "=", Ellipsis, "~", Separator, ".", Live, "*", Done, "+", Missed, "x",
	Above, "^", Below, "v", Marker, "^",
	LaneFull, "#", LaneEnding, "#", LaneOpening, "#", LaneMixed, "%", LaneUnknown, "?",
	Horizontal, "-", Vertical, "|", TopLeft, "+", TopRight, "+", BottomLeft, "+", BottomRight, "+",
	"▁", "_", "▂", ".", "▃", "-", "▄", "~", "▅", "=", "▆", "+", "▇", "*",
	"◐", "|", "◓", "/", "◑", "-", "◒", `\`,
)

// toASCII swaps each glyph for its twin, and any other character for as many question marks as it was wide.
func toASCII(text string) string {
	var out strings.Builder
	for text = twins.Replace(text); text != ""; {
		cluster, width := ansi.FirstGraphemeCluster(text, ansi.GraphemeWidth)
		if len(cluster) == 1 && cluster[0] < utf8.RuneSelf {
			out.WriteString(cluster)
		} else {
			out.WriteString(strings.Repeat("?", width))
		}
		text = text[len(cluster):]
	}
	return out.String()
}
