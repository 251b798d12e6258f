// Package display runs a Bubble Tea model on the terminal, and writes each frame the moment that it changes.
//
// Bubble Tea's own renderer writes only on the ticks of a timer, which delay a key's answer and wake the process
// even at rest. Here it keeps the terminal's modes, ticks as seldom as it can, and is given nothing to draw.
package display

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"strings"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"
)

// Run shows the model until it quits or ctx ends. Its view must be as high as the window, and no wider.
// Signals are the caller's to handle.
func Run(ctx context.Context, model tea.Model) error {
	_, err := tea.NewProgram(&painter{model: model, terminal: os.Stdout},
		tea.WithContext(ctx), tea.WithAltScreen(), tea.WithoutSignalHandler(), tea.WithFPS(1),
		tea.WithFilter(hideSize)).Run()
	if ctx.Err() != nil && !errors.Is(err, tea.ErrProgramPanic) {
		return nil
	}
	return err
}

// resized is the window's size in a form that the renderer does not know. With a width it would erase the first row.
type resized tea.WindowSizeMsg

func hideSize(_ tea.Model, msg tea.Msg) tea.Msg {
	if size, ok := msg.(tea.WindowSizeMsg); ok {
		// A serial line, and some containers, tell no size.
		return resized{Width: cmp.Or(size.Width, 80), Height: cmp.Or(size.Height, 24)}
	}
	return msg
}

// painter stands between Bubble Tea and the model. It writes from the program's loop,
// so never to a terminal that has been given back.
type painter struct {
	model    tea.Model
	terminal io.Writer
	width    int
	// shown is the rows on the terminal, and nil when they are not known.
	shown []string
}

func (p *painter) Init() tea.Cmd { return p.model.Init() }

func (p *painter) Update(msg tea.Msg) (_ tea.Model, cmd tea.Cmd) {
	switch size := msg.(type) {
	case resized:
		msg, p.width, p.shown = tea.WindowSizeMsg(size), size.Width, nil
	case tea.SuspendMsg: // It comes once the program has been continued, on a cleared screen.
		p.shown = nil
	}
	p.model, cmd = p.model.Update(msg)
	return p, cmd
}

// View paints, and gives the renderer a view that takes up no cell.
func (p *painter) View() string {
	if p.width > 0 {
		p.paint(strings.Split(p.model.View(), "\n"))
	}
	return ansi.ResetStyle
}

// paint sends the rows that have changed in one write, which nothing else that writes to the terminal can split.
func (p *painter) paint(rows []string) {
	var frame []byte
	for i, row := range rows {
		if i < len(p.shown) && p.shown[i] == row {
			continue
		}
		frame = append(append(frame, ansi.CursorPosition(1, i+1)...), row...)
		if ansi.StringWidth(row) < p.width { // After a full row this would erase its last cell.
			frame = append(frame, ansi.EraseLineRight...)
		}
	}
	if p.shown = rows; len(frame) > 0 {
		_, _ = p.terminal.Write(frame) // A terminal that has gone ends the program by its hang-up.
	}
}
