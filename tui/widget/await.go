package widget

import (
	"context"

	tea "github.com/charmbracelet/bubbletea"

	"saltlink/tui/draw"
)

// Await opens a page that says what it is doing until the work ends, and then lets show fill it in.
// Closing the page cancels the work.
func Await[T any](ctx context.Context, title, doing string, work func(context.Context) T, show func(*Page, T)) Effect {
	task, cmd := Start(ctx, work)
	page := Page{Title: title, Body: func(width int) []draw.Line { return task.Lines(doing, width) }}
	return Effect{Open: &awaiting[T]{page, task, show}, Cmd: cmd}
}

type awaiting[T any] struct {
	Page
	task *Task[T]
	show func(*Page, T)
}

func (a *awaiting[T]) Update(msg tea.Msg) Effect {
	result, tick := a.task.Update(msg)
	if result != nil {
		a.show(&a.Page, *result)
	}
	effect := a.Page.Update(msg)
	if effect.Cmd = tea.Batch(effect.Cmd, tick); effect.Close {
		a.task.Cancel()
	}
	return effect
}
