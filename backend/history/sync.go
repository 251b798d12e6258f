package history

import (
	"context"
	"slices"
	"time"

	"saltlink/backend/history/internal/source"
	"saltlink/backend/history/internal/source/logs"
	"saltlink/backend/store"
	"saltlink/probes/saltlog"
)

// pollTime bounds a read that nobody waits for any more.
const pollTime = 30 * time.Second

// refresh reads what is new in the log, and in the store from since on.
// A disk that hangs holds it up only until ctx ends.
func (t *Timeline) refresh(ctx context.Context, since time.Time) error {
	select {
	case t.reading <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	done := make(chan struct{})
	go func() {
		defer func() { <-t.reading; close(done) }()
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), pollTime)
		defer cancel()
		var log *logs.Log
		var sighting Sighting
		t.locked(func() { log, sighting = t.log, t.live.Last })
		log.Poll(ctx, &t.mu)
		t.archive.Load(ctx, since)
		t.locked(func() {
			if log.Problem == "" {
				log.Confirm(sighting, t.masters)
			}
			t.announce()
		})
	}()
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// backfill replaces the log's end with all of it, once.
func (t *Timeline) backfill(ctx context.Context) error {
	select {
	case t.filling <- struct{}{}:
		defer func() { <-t.filling }()
	case <-ctx.Done():
		return ctx.Err()
	}
	var end *logs.Log
	t.locked(func() { end = t.log })
	if end.Reach == saltlog.Whole {
		return nil
	}
	whole, err := logs.Whole(ctx, end.Config, nil)
	if err != nil {
		return err
	}
	t.locked(func() {
		if t.log == end {
			whole.Changes += end.Changes + 1
			t.log = whole
			t.announce()
		}
	})
	return nil
}

// save writes what the store lacks.
func (t *Timeline) save() error {
	t.saving.Lock()
	defer t.saving.Unlock()
	var entries []*source.Entry
	t.locked(func() { entries = t.unsaved() })
	return t.archive.Save(entries)
}

// unsaved lists the entries that the store lacks or has in an older form. The caller holds mu.
func (t *Timeline) unsaved() []*source.Entry {
	own := t.live.Newest(store.MaxEvents / 2)
	// The log's end alone may lack the beginning of its first event.
	if t.followers > 0 && t.log.Reach == saltlog.Whole {
		own = slices.Concat(own, t.log.Newest(logs.KeepsLines))
	}
	oldest := t.now().Add(-store.MaxAge)
	var entries []*source.Entry
	for _, e := range own {
		if e.At.Before(oldest) || t.followers == 0 && e.Kind == source.Stay {
			continue
		}
		if e = t.archive.Complete(new(*e), t.masters); t.archive.Lacks(e) {
			entries = append(entries, e)
		}
	}
	return entries
}

// trim bounds what a long run holds in memory to about what the store keeps. The caller holds mu.
func (t *Timeline) trim() {
	const limit = store.MaxEvents + store.MaxActions
	if len(t.live.Entries) > 2*limit {
		t.live.Entries = slices.Clone(t.live.Newest(limit))
	}
	t.log.Trim()
	t.archive.Trim(limit)
}
