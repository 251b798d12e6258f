package history

import (
	"context"
	"sync"
	"time"

	"saltlink/backend/history/internal/source/logs"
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
	filled  *logs.Log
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
