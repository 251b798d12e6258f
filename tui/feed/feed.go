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

	"saltlink/backend/link"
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

// Listed is the message with the minions of the hosts that have just answered, before their first snapshots.
type Listed []*Entry

// Reaching returns the entry that stands for a host until its minions are listed.
func Reaching(index int, host link.Host) *Entry {
	return &Entry{Key: Key{Host: index}, Snapshot: link.Snapshot{Host: host.Name(), Status: link.StatusUnknown}}
}

// List asks every host for its minions. The answers come through NextListed.
func (f *Feed) List(ctx context.Context, hosts []link.Host) tea.Cmd {
	f.listed = make(chan Listed, len(hosts))
	cmds := []tea.Cmd{f.NextListed(ctx)}
	for index, host := range hosts {
		cmds = append(cmds, func() tea.Msg {
			var listed Listed
			for i, minion := range host.Minions(ctx) {
				entry := Reaching(index, host)
				entry.Key.Minion, entry.Minion = i, minion
				listed = append(listed, entry)
			}
			f.listed <- listed
			return nil
		})
	}
	return tea.Batch(cmds...)
}

// NextListed waits for a host's answer and takes all that have come, so that a large fleet costs few frames.
func (f *Feed) NextListed(ctx context.Context) tea.Cmd {
	return func() tea.Msg {
		select {
		case <-ctx.Done():
			return nil
		case listed := <-f.listed:
			for range len(f.listed) {
				listed = append(listed, <-f.listed...)
			}
			return listed
		}
	}
}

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
