package widget

import (
	"fmt"
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"saltlink/themes"
	"saltlink/tui/draw"
	"saltlink/tui/keys"
)

const widestPanel = 104

// Panel is the box of a dialog: a body that scrolls, between a head and a foot that stay.
type Panel struct {
	top, height, count int
	reveal             [2]int
}

// Content is what a panel shows.
type Content struct {
	Title            string
	Head, Body, Foot []draw.Line
}

// Inner returns the width of the text in a panel.
func Inner(area draw.Size) int { return min(area.Width-2, widestPanel) - 4 }

// Scroll follows a key, and tells whether the key was one that scrolls.
func (p *Panel) Scroll(pressed tea.KeyMsg) bool {
	by, moves := stride(pressed, p.height, p.count)
	p.top = clamp(p.top+by, p.count-p.height)
	return moves
}

// Hints offers the key that scrolls, where the body did not fit when it was last drawn.
func (p *Panel) Hints() []Hint {
	if p.count <= p.height {
		return nil
	}
	return Offer(keys.Down.As("scroll"))
}

// Reveal has the next drawing scroll to these lines of the body.
func (p *Panel) Reveal(from, to int) { p.reveal = [2]int{from, to} }

// View draws the box, no larger than the area.
func (p *Panel) View(content Content, area draw.Size) []draw.Line {
	p.count, p.height = len(content.Body), max(area.Height-2-len(content.Head)-len(content.Foot), 1)
	if from, to := p.reveal[0], p.reveal[1]; to > 0 {
		p.top, p.reveal = min(max(p.top, to-p.height), from), [2]int{}
	}
	p.top = clamp(p.top, p.count-p.height)
	end := min(p.top+p.height, p.count)
	lines := slices.Concat(content.Head, content.Body[p.top:end], content.Foot)
	hidden := draw.Spaced(2, More(themes.Above, p.top), More(themes.Below, p.count-end))
	return draw.Box(draw.Strong(content.Title).CutMiddle(Inner(area)-2), hidden, lines, Inner(area)+4)
}

// More counts the rows out of sight in one direction, if any.
func More(arrow string, count int) draw.Line {
	if count == 0 {
		return nil
	}
	return draw.Accent(fmt.Sprintf("%s %d more", arrow, count))
}

// Button draws a button. The focused one has a pointer as well as its colour.
func Button(label string, focused bool) draw.Line {
	if focused {
		return draw.Join(draw.Accent(themes.Pointer), draw.Text(themes.Selected, "[ "+label+" ]"))
	}
	return draw.Plain(" [ " + label + " ]")
}
