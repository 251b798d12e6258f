package widget

import (
	"fmt"
	"slices"
	"strings"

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

// Page is a dialog that only shows text.
type Page struct {
	Title string
	Body  func(width int) []draw.Line
	// Key, where Act is set, closes the page and does that.
	Key Hint
	Act func() Effect

	panel Panel
}

// Text returns the page with no line broken, for the clipboard.
func (p *Page) Text() string {
	const unbroken = 1 << 16
	text := []string{draw.Plain(p.Title).String()}
	for _, line := range p.Body(unbroken) {
		text = append(text, strings.TrimRight(line.String(), " "))
	}
	return strings.Join(text, "\n") + "\n"
}

// Update scrolls, copies or closes.
func (p *Page) Update(msg tea.Msg) Effect {
	pressed, ok := msg.(tea.KeyMsg)
	switch {
	case !ok, p.panel.Scroll(pressed):
		return Effect{}
	case keys.Copy.Is(pressed):
		return Effect{Copy: p.Text()}
	case p.Act != nil && p.Key.Key.Is(pressed):
		effect := p.Act()
		effect.Close = true
		return effect
	default:
		return Effect{Close: Dismisses(pressed) || keys.Help.Is(pressed)}
	}
}

// Dismisses tells whether the key closes a dialog that asks nothing.
func Dismisses(pressed tea.KeyMsg) bool {
	return keys.Back.Is(pressed) || keys.Open.Is(pressed) || keys.Quit.Is(pressed)
}

// View draws the page.
func (p *Page) View(area draw.Size) []draw.Line {
	return p.panel.View(Content{Title: p.Title, Body: p.Body(Inner(area))}, area)
}

// Hints lists the page's keys.
func (p *Page) Hints() []Hint {
	hints := Offer(keys.Back.As("close"), keys.Copy)
	if p.Act != nil {
		hints = append(hints, p.Key)
	}
	return append(hints, p.panel.Hints()...)
}

// Typing is false: a page takes no text.
func (*Page) Typing() bool { return false }

// Busy is false: a page changes nothing.
func (*Page) Busy() bool { return false }
