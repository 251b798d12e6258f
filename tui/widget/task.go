package widget

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/bubbles/spinner"
	tea "github.com/charmbracelet/bubbletea"

	"saltlink/themes"
	"saltlink/tui/draw"
)

// Task is slow work behind a spinner. Its result arrives through Update, so the screen never waits for it.
type Task[T any] struct {
	spinner spinner.Model
	cancel  context.CancelFunc
	ended   bool
}

type taskEnded[T any] struct {
	task   *Task[T]
	result T
}

// Start returns a task and the command that runs it.
func Start[T any](ctx context.Context, work func(context.Context) T) (*Task[T], tea.Cmd) {
	ctx, cancel := context.WithCancel(ctx)
	frames := spinner.Spinner{Frames: strings.Split(themes.Spinner, ""), FPS: time.Second / 8}
	task := &Task[T]{spinner: spinner.New(spinner.WithSpinner(frames)), cancel: cancel}
	return task, tea.Batch(task.spinner.Tick, func() tea.Msg {
		defer cancel()
		return taskEnded[T]{task, work(ctx)}
	})
}

// Update turns the spinner, and returns the result once. A nil task ignores everything.
func (t *Task[T]) Update(msg tea.Msg) (result *T, cmd tea.Cmd) {
	if !t.Running() {
		return nil, nil
	}
	if end, ok := msg.(taskEnded[T]); ok && end.task == t {
		t.ended = true
		return &end.result, nil
	}
	t.spinner, cmd = t.spinner.Update(msg)
	return nil, cmd
}

// Running tells whether the task has begun and its result is still to come.
func (t *Task[T]) Running() bool { return t != nil && !t.ended }

// Cancel asks the work to stop.
func (t *Task[T]) Cancel() { t.cancel() }

// Lines draws the spinner before a text.
func (t *Task[T]) Lines(text string, width int) []draw.Line {
	return draw.Accent(t.spinner.View()+" ").Before(width, text)
}

// Log collects what running work reports, for the turns of its spinner to show.
type Log[T any] struct {
	mutex sync.Mutex
	items []T
}

// Add appends an item. It never waits for the screen.
func (l *Log[T]) Add(item T) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.items = append(l.items, item)
}

// Items returns what has been added.
func (l *Log[T]) Items() []T {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return slices.Clip(l.items)
}
