package widget

import (
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"saltlink/tui/draw"
	"saltlink/tui/keys"
)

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
