package widget

import (
	"strings"

	"github.com/charmbracelet/bubbles/cursor"
	"github.com/charmbracelet/bubbles/textinput"
	tea "github.com/charmbracelet/bubbletea"

	"saltlink/themes"
	"saltlink/tui/draw"
	"saltlink/tui/keys"
)

const longestInput = 60

// Input is one line of typed text.
type Input struct{ model textinput.Model }

// NewInput makes an empty input that has the focus.
func NewInput() *Input {
	model := textinput.New()
	model.CharLimit = longestInput
	model.Cursor.SetMode(cursor.CursorStatic)
	model.KeyMap.Paste.SetEnabled(false) // It would run a clipboard program, as root.
	model.Focus()
	return &Input{model}
}

// Edit applies a key to the text.
func (i *Input) Edit(pressed tea.KeyMsg) { i.model, _ = i.model.Update(pressed) }

// Value returns the text.
func (i *Input) Value() string { return i.model.Value() }

// Line draws the text with its cursor.
func (i *Input) Line() draw.Line {
	text, at := []rune(i.Value()+" "), i.model.Position()
	return draw.Join(draw.Plain(string(text[:at])), draw.Text(themes.Selected, string(text[at])),
		draw.Plain(string(text[at+1:])))
}

// Filter is the text that narrows a list. The zero value is empty.
type Filter struct {
	input  *Input
	typing bool
}

// Update tells whether the key belonged to the filter.
func (f *Filter) Update(pressed tea.KeyMsg) bool {
	switch {
	case f.input != nil && keys.Back.Is(pressed):
		*f = Filter{}
	case f.typing && keys.Open.Is(pressed):
		if f.typing = false; f.Text() == "" {
			f.input = nil
		}
	case f.typing:
		f.input.Edit(pressed)
	case keys.Filter.Is(pressed):
		if f.typing = true; f.input == nil {
			f.input = NewInput()
		}
	default:
		return false
	}
	return true
}

// Typing tells whether the filter has the keyboard.
func (f *Filter) Typing() bool { return f.typing }

// Text returns the filter in lower case.
func (f *Filter) Text() string {
	if f.input == nil {
		return ""
	}
	return strings.ToLower(strings.TrimSpace(f.input.Value()))
}

// Line draws the filter, if there is one.
func (f *Filter) Line() draw.Line {
	switch {
	case f.input == nil:
		return nil
	case f.typing:
		return draw.Join(draw.Accent("/"), f.input.Line())
	default:
		return draw.Accent("/" + f.input.Value())
	}
}

// Hints lists the keys that end the typing.
func (*Filter) Hints() []Hint { return Offer(keys.Open.As("keep"), keys.Back.As("clear")) }

// Matches tells whether each word of a filter's text is in the lower-case subject.
func Matches(filter, subject string) bool {
	for word := range strings.FieldsSeq(filter) {
		if !strings.Contains(subject, word) {
			return false
		}
	}
	return true
}
