package draw

import (
	"strings"

	"github.com/charmbracelet/x/ansi"

	"saltlink/backend/link"
	"saltlink/internal/list"
	"saltlink/themes"
)

// Wrap breaks text into lines of at most the width. It breaks at spaces, so that names and commands
// with hyphens stay whole, and a path that is longer than a line after one of its directories.
func Wrap(role themes.Role, text string, width int) []Line {
	var lines []Line
	width = max(width, 2)
	for text = link.Clean(text); ansi.StringWidth(text) > width; {
		head := ansi.Truncate(text, width, "")
		if space, slash := strings.LastIndexByte(head, ' '), strings.LastIndexAny(head, `/\`); text[len(head)] != ' ' {
			if space > 0 {
				head = head[:space]
			} else if slash > 0 {
				head = head[:slash+1]
			}
		}
		if head == "" {
			break
		}
		lines = append(lines, Text(role, head))
		text = strings.TrimLeft(text[len(head):], " ")
	}
	return append(lines, Text(role, text))
}

// Hang wraps text to the right of a lead.
func Hang(lead Line, role themes.Role, text string, width int) []Line {
	lines := Wrap(role, text, width-lead.Width())
	for i, line := range lines {
		lines[i] = Join(lead, line)
		lead = Space(lead.Width())
	}
	return lines
}

// Before wraps each text to the right of the line.
func (l Line) Before(width int, texts ...string) (lines []Line) {
	for _, text := range texts {
		lines = append(lines, Hang(l, themes.Text, text, width)...)
	}
	return lines
}

// Bullets wraps each item behind a dot.
func Bullets(items []string, width int) []Line {
	return Muted(themes.Separator+" ").Before(width, items...)
}

// Section puts a blank line and a heading above the lines, if there are any.
func Section(title string, lines []Line) []Line {
	if len(lines) == 0 {
		return nil
	}
	return append([]Line{nil, Accent(title)}, lines...)
}

// Fields lists pairs of a label and a value, and leaves out those with no value.
func Fields(width int, pairs ...[2]string) []Line {
	labels := 0
	for _, pair := range pairs {
		labels = max(labels, len(pair[0])+2)
	}
	var lines []Line
	for _, pair := range pairs {
		if pair[1] != "" {
			lines = append(lines, Muted(pair[0]).Fit(labels).Before(width, pair[1])...)
		}
	}
	return lines
}

// Spread puts two lines at the ends of the width. The left one gives way.
func Spread(left, right Line, width int) Line {
	if len(right) == 0 {
		return left.Cut(width)
	}
	return Join(left.Fit(width-right.Width()-2), Space(2), right)
}

// Rule draws a line across the width, with a title and a note at its ends.
func Rule(title, note Line, width int) Line { return rule(themes.Border, title, note, width) }

func rule(role themes.Role, title, note Line, width int) Line {
	if len(title) > 0 {
		title = Join(Space(1), title.Cut(width-4), Space(1))
	}
	if room := width - title.Width() - 5; len(note) > 0 && room > 3 {
		note = Join(Space(1), note.Cut(room), Space(1))
	} else {
		note = nil
	}
	bar := func(n int) Line { return Repeat(role, themes.Horizontal, n) }
	return Join(bar(1), title, bar(width-title.Width()-note.Width()-2), note, bar(1))
}

// Indent moves lines to the right.
func Indent(by int, lines []Line) []Line {
	return list.Map(lines, func(line Line) Line { return Join(Space(by), line) })
}

// Fill cuts or pads the lines to exactly the height.
func Fill(lines []Line, height int) []Line {
	filled := make([]Line, max(height, 0))
	copy(filled, lines)
	return filled
}

// Clip keeps at most height lines, and marks the last where some are left out.
func Clip(lines []Line, height int) []Line {
	if len(lines) <= height {
		return lines
	}
	lines = Fill(lines, height)
	if height > 0 {
		lines[height-1] = Join(lines[height-1], Muted(themes.Ellipsis))
	}
	return lines
}

// Box frames the lines, with a title in the top edge and a note in the bottom one.
func Box(title, note Line, lines []Line, width int) []Line {
	edge := func(glyph string) Line { return Repeat(themes.Accent, glyph, 1) }
	box := []Line{Join(edge(themes.TopLeft), rule(themes.Accent, title, nil, width-2), edge(themes.TopRight))}
	for _, line := range lines {
		box = append(box, Join(edge(themes.Vertical), Space(1), line.Fit(width-4), Space(1), edge(themes.Vertical)))
	}
	return append(box, Join(edge(themes.BottomLeft), rule(themes.Accent, nil, note, width-2), edge(themes.BottomRight)))
}

// Overlay centres a box on the lines behind it, which it mutes, and clears on the rows that it covers or touches.
func Overlay(behind, box []Line, area Size) []Line {
	lines := Fill(behind, area.Height)
	top := max(area.Height-len(box)+1, 0) / 2
	for i, line := range lines {
		switch row := i - top; {
		case row >= 0 && row < len(box):
			lines[i] = Join(Space((area.Width-box[row].Width())/2), box[row])
		case row == -1, row == len(box):
			lines[i] = nil
		default:
			lines[i] = line.As(themes.Muted)
		}
	}
	return lines
}

// Budget shares rows out among the parts of a screen, in the order in which they ask.
type Budget int

// Take returns as many of the rows wanted as are left.
func (b *Budget) Take(want int) int {
	got := max(min(want, int(*b)), 0)
	*b -= Budget(got)
	return got
}

// TakeAll returns the rows wanted if that many are left, and else none.
func (b *Budget) TakeAll(want int) int {
	if want > int(*b) {
		return 0
	}
	return b.Take(want)
}
