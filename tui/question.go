package tui

import (
	tea "github.com/charmbracelet/bubbletea"

	"saltlink/themes"
	"saltlink/tui/action"
	"saltlink/tui/draw"
	"saltlink/tui/widget"
)

type question struct {
	*action.Form
	panel   widget.Panel
	running func() bool
}

func (q *question) Update(msg tea.Msg) widget.Effect {
	pressed, ok := msg.(tea.KeyMsg)
	if !ok {
		return widget.Effect{}
	}
	verdict := q.Form.Update(pressed)
	if verdict == action.Confirmed {
		return widget.Effect{Cmd: tea.Quit}
	}
	return widget.Effect{Close: verdict == action.Cancelled}
}

func (q *question) View(area draw.Size) []draw.Line {
	width := widget.Inner(area)
	text := "An action is under way. If you quit, nothing is undone, and the minion may not reach its target. " +
		"saltlink then prints what it knows of the outcome."
	if !q.running() {
		text = "The action has ended meanwhile. Cancel shows its outcome."
	}
	return q.panel.View(widget.Content{
		Title: "Quit now?", Body: draw.Wrap(themes.Text, text, width), Foot: q.Foot(width),
	}, area)
}

func (*question) Typing() bool { return false }

func (*question) Busy() bool { return false }
