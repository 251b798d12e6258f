package display

import (
	"bytes"
	"strings"
	"testing"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/hinshun/vt10x"
)

// sign shows the last text that it was sent, and notes the window.
type sign struct {
	text   string
	window tea.WindowSizeMsg
}

func (*sign) Init() tea.Cmd  { return nil }
func (s *sign) View() string { return s.text }

func (s *sign) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	switch msg := msg.(type) {
	case string:
		s.text = msg
	case tea.WindowSizeMsg:
		s.window = msg
	}
	return s, nil
}

func deliver(p *painter, msg tea.Msg) {
	p.Update(hideSize(p, msg))
	p.View()
}

func TestOnlyRowsThatChangedAreWritten(t *testing.T) {
	var written bytes.Buffer
	p, screen := &painter{model: &sign{}, terminal: &written}, vt10x.New(vt10x.WithSize(5, 3))
	for _, step := range []struct {
		msg          tea.Msg
		sent, screen string
	}{
		{"aa\nbbbbb\nccccc", "", "     \n     \n     \n"},
		{tea.WindowSizeMsg{Width: 5, Height: 3}, "abc", "aa   \nbbbbb\nccccc\n"},
		{"aa\nbbbbb\nccccc", "", "aa   \nbbbbb\nccccc\n"},
		{"aa\nd\nccccc", "d", "aa   \nd    \nccccc\n"},
		{tea.SuspendMsg{}, "acd", "aa   \nd    \nccccc\n"},
		{tea.WindowSizeMsg{Width: 5, Height: 3}, "acd", "aa   \nd    \nccccc\n"},
		{"\nd\nb", "b", "     \nd    \nb    \n"},
	} {
		deliver(p, step.msg)
		sent := strings.Map(func(letter rune) rune {
			if strings.ContainsRune(written.String(), letter) {
				return letter
			}
			return -1
		}, "abcd")
		if _, _ = written.WriteTo(screen); sent != step.sent || screen.String() != step.screen {
			t.Errorf("after %#v the rows %q were sent, and the screen is %q", step.msg, sent, screen.String())
		}
	}
}

func TestATerminalThatTellsNoSizeGetsTheUsualOne(t *testing.T) {
	model := &sign{}
	deliver(&painter{model: model, terminal: new(bytes.Buffer)}, tea.WindowSizeMsg{})
	if model.window != (tea.WindowSizeMsg{Width: 80, Height: 24}) {
		t.Errorf("got %+v", model.window)
	}
}
