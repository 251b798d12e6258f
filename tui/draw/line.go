// Package draw lays out text. Everything on the screen is built from its lines, which hold no control
// sequence and are cut to the window when they are painted.
package draw

import (
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"saltlink/backend/link"
	"saltlink/themes"
)

// Size is an area in cells.
type Size struct{ Width, Height int }

// Rows returns an area as wide, of that height.
func (s Size) Rows(height int) Size { return Size{s.Width, height} }

// Line is one row of text in pieces, each with its role.
type Line []span

type span struct {
	text  string
	width int
	role  themes.Role
}

// Text makes a line of one piece.
func Text(role themes.Role, text string) Line {
	if text = link.Clean(text); text == "" {
		return nil
	}
	return Line{{text, ansi.StringWidth(text), role}}
}

// Plain makes a line of ordinary text.
func Plain(text string) Line { return Text(themes.Text, text) }

// Muted makes a line of text that matters less.
func Muted(text string) Line { return Text(themes.Muted, text) }

// Strong makes a line of text that matters more.
func Strong(text string) Line { return Text(themes.Strong, text) }

// Accent makes a line of text that draws the eye.
func Accent(text string) Line { return Text(themes.Accent, text) }

// Warning makes a line of text that warns.
func Warning(text string) Line { return Text(themes.Warning, text) }

// Repeat makes a line of one glyph, width cells long.
func Repeat(role themes.Role, glyph string, width int) Line {
	if width <= 0 {
		return nil
	}
	return Line{{strings.Repeat(glyph, width), width, role}}
}

// Space makes a blank line of that width.
func Space(width int) Line { return Repeat(themes.Text, " ", width) }

// Join puts lines end to end.
func Join(parts ...Line) Line { return slices.Concat(parts...) }

// Spaced puts the lines that are not empty end to end, with a gap between them.
func Spaced(gap int, parts ...Line) Line {
	var line Line
	for _, part := range parts {
		if len(line) > 0 && len(part) > 0 {
			line = append(line, Space(gap)...)
		}
		line = append(line, part...)
	}
	return line
}

// Width counts cells.
func (l Line) Width() int {
	width := 0
	for _, piece := range l {
		width += piece.width
	}
	return width
}

func (l Line) String() string {
	var text strings.Builder
	for _, piece := range l {
		text.WriteString(piece.text)
	}
	return text.String()
}

// As returns the whole line in one role.
func (l Line) As(role themes.Role) Line { return Text(role, l.String()) }

// Cut shortens the line to the width, and marks the cut.
func (l Line) Cut(width int) Line {
	if l.Width() <= width {
		return l
	}
	return Join(l.head(width-1), Repeat(themes.Muted, themes.Ellipsis, min(width, 1)))
}

// CutMiddle shortens a name, whose end may be all that tells it from the next.
func (l Line) CutMiddle(width int) Line {
	if l.Width() <= width || width < 5 {
		return l.Cut(width)
	}
	return Join(l.Cut(width-width/2), l.tail(width/2))
}

// Fit cuts or pads the line to exactly the width.
func (l Line) Fit(width int) Line {
	l = l.Cut(width)
	return Join(l, Space(width-l.Width()))
}

func (l Line) head(width int) Line {
	for i, piece := range l {
		if piece.width > width {
			return Join(l[:i], Text(piece.role, ansi.Truncate(piece.text, width, "")))
		}
		width -= piece.width
	}
	return l
}

func (l Line) tail(width int) Line {
	for i, piece := range slices.Backward(l) {
		if piece.width > width {
			part := Text(piece.role, ansi.TruncateLeft(piece.text, piece.width-width, ""))
			if part.Width() > width { // The cut fell inside a wide character.
				part = Text(piece.role, ansi.TruncateLeft(piece.text, piece.width-width+1, ""))
			}
			return Join(part, l[i+1:])
		}
		width -= piece.width
	}
	return l
}

// Paint turns lines into a frame of exactly the window's height, and never more than its width.
func Paint(lines []Line, theme *themes.Theme, window Size) string {
	rows := make([]string, window.Height)
	for i, line := range lines[:min(len(lines), window.Height)] {
		rows[i] = line.Cut(window.Width).paint(theme)
	}
	return strings.Join(rows, "\n")
}

// paint joins neighbours of one role and drops trailing blanks, since each byte may cross a slow connection.
func (l Line) paint(theme *themes.Theme) string {
	var out strings.Builder
	for len(l) > 0 {
		run := 1
		for run < len(l) && l[run].role == l[0].role {
			run++
		}
		out.WriteString(theme.Paint(l[0].role, l[:run].String()))
		l = l[run:]
	}
	return strings.TrimRight(out.String(), " ")
}
