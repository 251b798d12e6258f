package tui

import (
	"io"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"

	"saltlink/internal/list"
	"saltlink/themes"
	"saltlink/tui/action"
	"saltlink/tui/draw"
	"saltlink/tui/keys"
	"saltlink/tui/widget"
)

// typed takes apart the letters that came in one read, as over a slow connection. Pasted text is never a command.
func (c *console) typed(pressed tea.KeyMsg) tea.Cmd {
	switch {
	case pressed.Paste && !c.top().Typing():
		return nil
	case pressed.Alt && (pressed.Type == tea.KeyRunes || pressed.Type == tea.KeyEsc || pressed.Type == tea.KeyCtrlC):
		// An escape and the key after it look like one key with alt, which the console does not use.
		pressed.Alt = false
		return tea.Batch(c.press(tea.KeyMsg{Type: tea.KeyEsc}), c.typed(pressed))
	case pressed.Type != tea.KeyRunes || pressed.Paste:
		return c.press(pressed)
	}
	var cmds []tea.Cmd
	for _, letter := range pressed.Runes {
		cmds = append(cmds, c.press(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune{letter}}))
	}
	return tea.Batch(cmds...)
}

func (c *console) press(pressed tea.KeyMsg) tea.Cmd {
	c.notice = nil
	_, asking := c.top().(*question)
	switch {
	case keys.Suspend.Is(pressed):
		return c.suspend()
	case keys.Interrupt.Is(pressed) && asking:
		return tea.Quit
	case keys.Interrupt.Is(pressed), keys.Quit.Is(pressed) && c.quitsOnLetter():
		return c.quit()
	case c.cramped():
		// Nobody should confirm a dialog that cannot be read.
		return nil
	case len(c.dialogs) == 0 && !c.top().Typing():
		return c.command(pressed)
	default:
		return c.apply(c.top().Update(pressed))
	}
}

func (c *console) suspend() tea.Cmd {
	switch {
	case c.looking: // A stopped process cannot drain the master's bus.
		c.notice = draw.Warning("The view from a master cannot be suspended.")
	case !c.suspends:
		c.notice = draw.Warning("There is no shell with job control to go back to.")
	case c.busy():
		c.notice = draw.Warning("Not while an action is under way.")
	default:
		return c.feed.Pause(tea.SuspendMsg{})
	}
	return nil
}

// quitsOnLetter tells whether q quits. It is text in a filter, and closes a dialog that can be closed.
func (c *console) quitsOnLetter() bool {
	if dialog, open := c.top().(widget.Dialog); open {
		return dialog.Busy() || c.cramped()
	}
	return !c.top().Typing() || c.cramped()
}

func (c *console) quit() tea.Cmd {
	if !c.busy() {
		return tea.Quit
	}
	if _, asking := c.top().(*question); asking {
		return nil
	}
	return c.apply(widget.Effect{Open: &question{Form: action.NewForm("Quit", nil), running: c.busy}})
}

func (c *console) command(pressed tea.KeyMsg) tea.Cmd {
	switch {
	case keys.Help.Is(pressed):
		return c.apply(widget.Effect{Open: c.helpPage()})
	case keys.Master.Is(pressed) && c.hasBoth():
		return c.changeSides()
	case keys.Theme.Is(pressed):
		c.theme = (c.theme + 1) % len(c.options.Themes)
		c.notice = draw.Plain("Theme: " + c.options.Themes[c.theme].Name)
		return nil
	case keys.Freeze.Is(pressed) && c.frozenAt.IsZero():
		c.frozenAt = c.now()
		return nil
	case keys.Freeze.Is(pressed):
		return c.thaw()
	}
	effect := c.screen().Update(pressed)
	if _, onlyText := effect.Open.(*widget.Page); effect.Open != nil && !onlyText {
		// The effect of an action must show behind its dialog.
		return tea.Batch(c.thaw(), c.apply(effect))
	}
	return c.apply(effect)
}

func (c *console) thaw() tea.Cmd {
	held := c.held
	c.frozenAt, c.held = time.Time{}, nil
	return tea.Batch(list.Map(held, c.receive)...)
}

// copyText asks the terminal to put text on the clipboard (OSC 52), which works over ssh too. It gets no answer.
func copyText(terminal io.Writer, text string) tea.Cmd {
	return func() tea.Msg {
		if _, err := io.WriteString(terminal, ansi.SetSystemClipboard(text)); err != nil {
			return widget.Say(themes.Critical, "Not copied: "+err.Error())
		}
		return widget.Say(themes.Good, "Sent to the terminal's clipboard.")
	}
}
