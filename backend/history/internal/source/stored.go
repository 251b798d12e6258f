package source

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"saltlink/backend/link"
	"saltlink/backend/store"
)

const (
	saveTime = 10 * time.Second
	// clockGrain is how long after a write the file's time may still hide another.
	clockGrain = 2 * time.Second
)

// Archive is what the store holds of one minion. Load and Save take mu once their I/O is done.
// For all else the caller holds it.
type Archive struct {
	// Entries are scrubbed, and never changed, only replaced.
	Entries map[string]*Entry
	// Changes counts what altered an event.
	Changes uint64
	store   *store.Store
	minion  string
	mu      sync.Locker
	// The store has been read from since on, up to position, at readAt, when its file's time was modified.
	since, readAt, modified time.Time
	position                int64
	readErr, writeErr       error
}

// OpenArchive returns the archive of a minion in the state directory. It reads nothing yet.
func OpenArchive(dir, minion string, mu sync.Locker) *Archive {
	return &Archive{Entries: map[string]*Entry{}, store: store.At(dir), minion: minion, mu: mu}
}

func (a *Archive) Notes() []string {
	if err := cmp.Or(a.writeErr, a.readErr); err != nil {
		text := err.Error()
		return []string{strings.ToUpper(text[:1]) + text[1:] + ". Going on without it."}
	}
	return nil
}

// Load reads the rows that are new, or older than any asked for before.
func (a *Archive) Load(ctx context.Context, since time.Time) {
	now := time.Now()
	if a.readAt.IsZero() || since.Before(a.since) {
		a.since, a.position, a.readAt = since, 0, time.Time{}
	}
	modified, err := a.store.Modified()
	// Opening SQLite is spared where the file's time shows that it has no news.
	unchanged := modified.Equal(a.modified) && modified.Before(a.readAt.Add(-clockGrain))
	if err == nil && (modified.IsZero() || modified.Before(since) || unchanged) {
		return
	}
	var entries []*Entry
	use := func(body []byte) {
		if e := new(Entry); json.Unmarshal(body, e) == nil && e.Key != "" {
			entries = append(entries, link.Scrub(e))
		}
	}
	a.position, err = a.store.Read(ctx, a.minion, a.since, a.position, use)
	// A check, which reads only the recent past, must not write even this.
	if errors.Is(err, store.ErrCutShort) && since.IsZero() && a.store.Mend(ctx) == nil {
		a.position, err = a.store.Read(ctx, a.minion, a.since, a.position, use)
	}
	if err == nil {
		a.readAt, a.modified = now, modified
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.readErr = err
	for _, e := range entries {
		if old := a.Entries[e.Key]; old == nil || !tellSame(old, e) {
			a.Changes++
		}
		a.Entries[e.Key] = e
	}
}

// Lacks tells whether the store does not have the entry, or has it in an older form.
func (a *Archive) Lacks(e *Entry) bool {
	old := a.Entries[e.Key]
	return old == nil || !tellSame(old, e) || e.Held.After(old.Held)
}

// tellSame compares what a source can still change of an entry, but for how long it has held.
func tellSame(a, b *Entry) bool {
	ours, theirs := a.Details().Record, b.Details().Record
	return a.Kind == b.Kind && a.From == b.From && a.To == b.To && a.At.Equal(b.At) && a.Cause == b.Cause &&
		a.Inferred == b.Inferred && a.Ended == b.Ended && len(a.LossLines) == len(b.LossLines) &&
		(ours == nil || theirs == nil || (ours.Result == nil) == (theirs.Result == nil))
}

// Complete names an entry's masters, scrubs it, and gives it what an earlier run knew better, all in place.
func (a *Archive) Complete(e *Entry, masters Masters) *Entry {
	logged := e.To
	masters.Rename(e)
	old := a.Entries[e.Key]
	switch {
	case e.Source != FromLog:
		*e = link.Scrub(*e) // The log's lines are clean as they come.
	case old == nil:
	case !old.Since.Equal(e.Since):
		// In the hour that occurs twice, the run that read the line as it was written knew which it was.
		written := e.Since.Format(time.DateTime)
		if old.Since.After(e.Since) && old.Since.In(e.Since.Location()).Format(time.DateTime) == written {
			*e = *old
		}
	case e.Kind == link.EventLost && old.IsArrival() && old.Held.After(e.Last()):
		*e = *old
	case old.At.Equal(e.At) && old.IsArrival() == e.IsArrival():
		e.Held = Later(e.Held, old.Held)
		if _, err := netip.ParseAddr(e.To); err == nil && e.To == logged && !masters.Knows(e.To) {
			e.Kind, e.From, e.To = old.Kind, old.From, old.To
		}
	}
	return e
}

func (a *Archive) Save(entries []*Entry) error {
	if len(entries) == 0 {
		return nil
	}
	rows := make([]store.Row, len(entries))
	for i, e := range entries {
		body, err := json.Marshal(e)
		if err != nil {
			return err
		}
		rows[i] = store.Row{Key: e.Key, At: e.Last(), Action: e.Details().Record != nil, Body: body}
	}
	ctx, cancel := context.WithTimeout(context.Background(), saveTime)
	defer cancel()
	err := a.store.Write(ctx, a.minion, rows)
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.writeErr = err; err == nil {
		for _, e := range entries {
			a.Entries[e.Key] = e
		}
	}
	return err
}

// Trim forgets the oldest limit entries, but for actions, once there are three times as many.
func (a *Archive) Trim(limit int) {
	if len(a.Entries) <= 3*limit {
		return
	}
	byAge := func(a, b *Entry) int { return a.Last().Compare(b.Last()) }
	for _, e := range slices.SortedFunc(maps.Values(a.Entries), byAge)[:limit] {
		if e.Details().Record == nil {
			delete(a.Entries, e.Key)
		}
	}
}
