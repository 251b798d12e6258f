package local

import (
	"context"
	"sync"

	"saltlink/backend/internal/dispatch"
	"saltlink/backend/link"
)

// feed runs one watch for all its readers, from when the first comes until the last goes.
type feed struct {
	// life serialises starting and stopping.
	life   sync.Mutex
	cancel context.CancelFunc
	work   sync.WaitGroup

	mu      sync.Mutex
	readers map[chan link.Update]bool
	latest  *link.Update
}

// Watch sends an update whenever there is news, until ctx ends.
func (m *Minion) Watch(ctx context.Context) <-chan link.Update {
	f, updates := &m.feed, make(chan link.Update, 1)
	f.life.Lock()
	defer f.life.Unlock()
	f.join(updates)
	if f.cancel == nil {
		watch, cancel := context.WithCancel(context.WithoutCancel(ctx))
		f.cancel = cancel
		f.work.Go(func() { m.observer.Watch(watch, m.options.Pace) })
		f.work.Go(func() { m.publish(watch) })
	}
	context.AfterFunc(ctx, func() { f.leave(updates) })
	return updates
}

func (m *Minion) publish(ctx context.Context) {
	follow := sync.OnceFunc(func() { m.feed.work.Go(func() { m.timeline.Follow(ctx) }) })
	for {
		select {
		case <-ctx.Done():
			return
		case <-m.observer.Changed():
		case <-m.timeline.Changed():
		}
		seen := m.observer.Current(ctx)
		if seen.At.IsZero() {
			continue
		}
		if seen.Config.Found || seen.Process.Daemon != nil {
			follow()
		}
		snapshot := m.diagnose(seen)
		m.timeline.Found(snapshot.Findings)
		m.feed.send(link.Update{Snapshot: snapshot, Events: m.timeline.News(), Revision: m.timeline.Revision()})
	}
}

func (f *feed) join(reader chan link.Update) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.readers == nil {
		f.readers = map[chan link.Update]bool{}
	}
	f.readers[reader] = true
	if f.latest != nil {
		reader <- link.Update{Snapshot: f.latest.Snapshot, Revision: f.latest.Revision}
	}
}

func (f *feed) send(update link.Update) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.latest = &update
	for reader := range f.readers {
		dispatch.Post(reader, update)
	}
}

// leave closes the reader's channel, and only after the watch has stopped if it was the last:
// the history is then on disk.
func (f *feed) leave(reader chan link.Update) {
	f.life.Lock()
	defer f.life.Unlock()
	f.mu.Lock()
	delete(f.readers, reader)
	last := len(f.readers) == 0
	f.mu.Unlock()
	if last {
		f.halt()
	}
	close(reader)
}

func (f *feed) stop() {
	f.life.Lock()
	defer f.life.Unlock()
	f.halt()
}

func (f *feed) halt() {
	if f.cancel != nil {
		f.cancel()
		f.work.Wait()
		f.mu.Lock()
		defer f.mu.Unlock()
		f.cancel, f.latest = nil, nil
	}
}

func (f *feed) running() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.latest != nil
}
