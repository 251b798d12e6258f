package feed

import (
	"context"
	"time"

	tea "github.com/charmbracelet/bubbletea"
)

const longestPause = 2 * time.Second

type watch struct {
	stop  context.CancelFunc
	ended chan struct{}
	// entry is the latest, and is guarded by the feed's mutex.
	entry *Entry
}

// Watch follows the minions until ctx ends. They are commands so that a panic in one restores the terminal.
func (f *Feed) Watch(ctx context.Context, entries []*Entry) tea.Cmd {
	cmds := make([]tea.Cmd, len(entries))
	for i, entry := range entries {
		ctx, stop := context.WithCancel(ctx)
		w := &watch{stop: stop, ended: make(chan struct{}), entry: entry}
		f.watches = append(f.watches, w)
		cmds[i] = func() tea.Msg {
			defer close(w.ended)
			for update := range entry.Minion.Watch(ctx) {
				entry = entry.With(update.Snapshot, f.now())
				entry.Revision = update.Revision
				f.post(w, entry)
			}
			return nil
		}
	}
	return tea.Batch(cmds...)
}

// Pause ends every watch and then sends the message. A stopped process cannot drain a minion's bus,
// and the minion would buffer for it without bound.
func (f *Feed) Pause(then tea.Msg) tea.Cmd {
	watches := f.watches
	for _, w := range watches {
		w.stop()
	}
	return func() tea.Msg {
		deadline := time.After(longestPause)
		for _, w := range watches {
			select {
			case <-w.ended:
			case <-deadline:
				return then
			}
		}
		return then
	}
}

// Resume watches again from where each watch left off.
func (f *Feed) Resume(ctx context.Context) tea.Cmd {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	entries := make([]*Entry, len(f.watches))
	for i, w := range f.watches {
		w.stop()
		entries[i] = w.entry
	}
	f.watches = nil
	return f.Watch(ctx, entries)
}
