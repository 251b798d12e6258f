// Package widget holds the parts that the console's screens are made of, and the way they talk to the frame round them.
package widget

import (
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"saltlink/backend/words"
	"saltlink/internal/list"
	"saltlink/themes"
	"saltlink/tui/draw"
	"saltlink/tui/keys"
)

// Effect is what a screen or a dialog asks of the frame. It takes hold before the next key is read,
// so keys typed ahead never reach the wrong dialog.
type Effect struct {
	Cmd tea.Cmd
	// Open puts a dialog on top, and Close removes the one that answered.
	Open  Dialog
	Close bool
	// Notice stands above the keys until the next key is pressed.
	Notice draw.Line
	// Copy is text for the clipboard.
	Copy string
}

// Say makes an effect that only shows a notice. As a message, it does the same from a command.
func Say(role themes.Role, text string) Effect { return Effect{Notice: draw.Text(role, text)} }

// Part is what screens and dialogs share.
type Part interface {
	// Update gets keys when the part is on top, and every other message always.
	Update(tea.Msg) Effect
	// Hints lists the keys for the last line, the most useful first.
	Hints() []Hint
	// Typing tells that letters are text, and not commands.
	Typing() bool
}

// Screen fills the window.
type Screen interface {
	Part
	// Title is the left of the first line, and Freshness the right.
	Title() draw.Line
	Freshness(now time.Time) draw.Line
	View(area draw.Size, now time.Time) []draw.Line
}

// Dialog stands in a box above a screen.
type Dialog interface {
	Part
	View(area draw.Size) []draw.Line
	// Busy tells that it is changing a minion, so that quitting needs a second thought.
	Busy() bool
}

// Hint is a key on offer.
type Hint struct {
	Key keys.Binding
	// Blocked is the reason why it will not work now.
	Blocked string
}

// Offer makes hints of keys that work.
func Offer(bindings ...keys.Binding) []Hint {
	return list.Map(bindings, func(binding keys.Binding) Hint { return Hint{Key: binding} })
}

// Line draws the hint. One that is blocked stands in brackets, so that it shows without colour too.
func (h Hint) Line() draw.Line {
	help := h.Key.Help()
	if h.Blocked != "" {
		return draw.Muted("(" + help.Key + " " + help.Desc + ")")
	}
	return draw.Join(draw.Accent(help.Key), draw.Plain(" "+help.Desc))
}

// silence is how long a watch may say nothing before its data stops counting as live.
const silence = 15 * time.Second

// Freshness gives the age of data that came at a moment, which is zero before the first.
func Freshness(received, now time.Time) draw.Line {
	switch age := now.Sub(received); {
	case received.IsZero():
		return draw.Muted("looking")
	case age > silence:
		return draw.Warning("no news for " + words.Age(age))
	default:
		return draw.Join(draw.Text(themes.Good, themes.Live), draw.Muted(" live "+words.Age(age)))
	}
}
