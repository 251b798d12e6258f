// Package feed watches every minion and hands the console the latest state of each, a batch at a time.
// A console that is slow, frozen or suspended skips states and holds nothing up.
package feed

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	tea "github.com/charmbracelet/bubbletea"
)

// gather is how long news of minions that are not open waits for more, so that a large fleet costs few frames.
const gather = 250 * time.Millisecond

// Batch is the message with each entry that changed since the last one.
type Batch []*Entry

// Feed is the mailbox between the watches and the console.
type Feed struct {
	now          func() time.Time
	news, urgent chan struct{}
	listed       chan Listed
	// watches is touched only from the console's loop.
	watches []*watch

	mutex   sync.Mutex
	changed map[Key]*Entry
	focus   *Key
}

// New makes an empty feed.
func New(now func() time.Time) *Feed {
	return &Feed{now: now, news: make(chan struct{}, 1), urgent: make(chan struct{}, 1), changed: map[Key]*Entry{}}
}

// Focus names the minion whose news must not wait, or none.
func (f *Feed) Focus(key *Key) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.focus = key
}

func (f *Feed) post(w *watch, entry *Entry) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	w.entry, f.changed[entry.Key] = entry, entry
	signal := f.news
	if f.focus != nil && *f.focus == entry.Key {
		signal = f.urgent
	}
	select {
	case signal <- struct{}{}:
	default:
	}
}

// Next waits for the next batch.
func (f *Feed) Next(ctx context.Context) tea.Cmd {
	return func() tea.Msg {
		var gathered <-chan time.Time
		for news := f.news; ; news = nil {
			select {
			case <-ctx.Done():
				return nil
			case <-news:
				gathered = time.After(gather)
			case <-gathered:
				return f.take()
			case <-f.urgent:
				return f.take()
			}
		}
	}
}

func (f *Feed) take() Batch {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	defer clear(f.changed)
	return slices.Collect(maps.Values(f.changed))
}
