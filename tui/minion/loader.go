package minion

import (
	"context"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"saltlink/backend/link"
	"saltlink/tui/timeline"
)

// retry is how soon a history that is incomplete, or could not be read, is asked for again.
const retry = time.Second

// past is a history made ready for the screen.
type past struct {
	timeline *timeline.Timeline
	list     *timeline.List
	failure  error
}

// edition is what a past was made for.
type edition struct {
	revision uint64
	// attached is a guard: the newest period is drawn as lasting, so it must never outlive a move.
	attached string
	filter   string
}

// loader keeps the past up to date away from the console's loop, one reading at a time.
type loader struct {
	ctx    context.Context
	minion link.Minion
	past
	have          edition
	current, busy bool
	waiting       bool
}

type loaded struct {
	loader *loader
	past
	edition edition
}

type expired struct{ loader *loader }

func newLoader(ctx context.Context, minion link.Minion) *loader {
	empty := timeline.New(link.History{Loading: true})
	return &loader{ctx: ctx, minion: minion, past: past{timeline: empty, list: empty.List("")}}
}

// update takes in a reading, and starts the next if the past is not the edition wanted.
func (l *loader) update(msg tea.Msg, want edition) tea.Cmd {
	var again tea.Cmd
	if done, ok := msg.(loaded); ok && done.loader == l {
		l.past, l.have, l.busy = done.past, done.edition, false
		if (l.failure != nil || l.timeline.Loading) && !l.waiting {
			l.waiting, again = true, tea.Tick(retry, func(time.Time) tea.Msg { return expired{l} })
		}
	} else if msg == (expired{l}) {
		l.current, l.waiting = false, false
	}
	if l.busy || l.current && l.have == want {
		return again
	}
	read := l.read(l.past, want, !l.current || l.have.revision != want.revision || l.have.attached != want.attached)
	l.busy, l.current = true, true
	return tea.Batch(again, read)
}

func (l *loader) read(next past, want edition, fetch bool) tea.Cmd {
	return func() tea.Msg {
		if fetch {
			var history link.History
			if history, next.failure = l.minion.History(l.ctx, link.Query{Partial: true}); next.failure == nil {
				next.timeline = timeline.New(history)
			}
		}
		next.list = next.timeline.List(want.filter)
		return loaded{l, next, want}
	}
}
