package history

import (
	"context"
	"slices"
	"sync"
	"time"

	"saltlink/backend/history/internal/source"
	"saltlink/backend/store"
	"saltlink/probes/saltlog"
)

const (
	followPause = 500 * time.Millisecond
	// growPause is how often the revision shows that the last period has grown, and the store is told so.
	growPause = 30 * time.Second
)

// Follow keeps the timeline up to date and saves it, until ctx ends. It reads the log's end first and the rest in the
// background. Wait for it to return: it saves once more.
func (t *Timeline) Follow(ctx context.Context) {
	t.locked(func() { t.followers++ })
	var filling sync.WaitGroup
	defer func() {
		filling.Wait()
		_ = t.save() // Notes has the error.
		t.locked(func() { t.followers-- })
	}()
	ticker := time.NewTicker(followPause)
	defer ticker.Stop()
	var f follower
	for since := t.now().Add(-recentTime); t.refresh(ctx, since) == nil; since = (time.Time{}) {
		fill, save := t.step(&f)
		if fill {
			filling.Go(func() { _ = t.backfill(ctx) })
		}
		if save && since.IsZero() {
			f.saved, f.failed = t.Revision(), t.save() != nil
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}

type follower struct {
	// filled is the log's end for which a backfill has begun.
	filled  *source.Log
	grownAt time.Time
	saved   uint64
	failed  bool
}

// step does the bookkeeping of one round, and says what I/O is due.
func (t *Timeline) step(f *follower) (fill, save bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if now := time.Now(); now.Sub(f.grownAt) > growPause {
		f.grownAt, f.failed = now, false
		t.live.Changes++
		t.trim()
		t.announce()
	}
	if t.reported.waiting {
		t.signal()
	}
	fill = t.log.Reach == saltlog.End && f.filled != t.log
	if fill {
		f.filled = t.log
	}
	return fill, f.saved != t.revision && !f.failed
}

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
		var log *source.Log
		var sighting source.Sighting
		t.locked(func() { log, sighting = t.log, t.live.Last })
		log.Poll(ctx, &t.mu)
		t.archive.Load(ctx, since)
		t.locked(func() {
			log.Confirm(sighting, t.masters)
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
	var end *source.Log
	t.locked(func() { end = t.log })
	if end.Reach == saltlog.Whole {
		return nil
	}
	whole, err := source.WholeLog(ctx, end.Config, nil)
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

func (t *Timeline) save() error {
	t.saving.Lock()
	defer t.saving.Unlock()
	var entries []*source.Entry
	t.locked(func() { entries = t.unsaved() })
	return t.archive.Save(entries)
}

// unsaved lists what the store lacks. The caller holds mu.
func (t *Timeline) unsaved() []*source.Entry {
	own := t.live.Newest(store.MaxEvents / 2)
	// The log's end alone may lack the beginning of its first event.
	if t.followers > 0 && t.log.Reach == saltlog.Whole {
		own = slices.Concat(own, t.log.Newest(source.KeepsLines))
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
