package remote

import (
	"cmp"
	"context"
	"slices"

	"saltlink/backend/internal/wait"
	"saltlink/backend/link"
)

// maxBacklog bounds the events kept for a reader that has stalled.
const maxBacklog = 10_000

// Watch sends the far side's updates. When the connection drops it says so in an update, and connects again with backoff.
func (m *minion) Watch(ctx context.Context) <-chan link.Update {
	updates := make(chan link.Update, 1)
	ctx, stop := context.WithCancel(ctx)
	unhook := context.AfterFunc(m.host.life, stop)
	go func() {
		defer close(updates)
		defer unhook()
		defer stop()
		var revision uint64
		for try := m.host.after(nil); ; try = m.after(try) {
			err := m.watchOnce(ctx, try, func(update link.Update) {
				revision = update.Revision
				post(updates, update)
			})
			if ctx.Err() != nil {
				return
			}
			post(updates, link.Update{Snapshot: m.unreachable(err), Revision: revision})
			if !wait.For(ctx, try.backoff()) {
				return
			}
		}
	}()
	return updates
}

// after returns the attempt to watch on next: the same, if only the watch has failed and its connection lives.
func (m *minion) after(try *attempt) *attempt {
	if try.err == nil && try.session.alive() {
		return try
	}
	return m.host.after(try)
}

func (m *minion) watchOnce(ctx context.Context, try *attempt, take func(link.Update)) error {
	s, err := try.wait(ctx)
	if err != nil {
		return err
	}
	return cmp.Or(s.ask(ctx, call{Op: opWatch, Minion: m.index}, func(frame reply) {
		if update := frame.Update; update != nil {
			// Each far process counts its revisions from the start.
			take(link.Update{Snapshot: m.adopt(update.Snapshot), Events: update.Events, Revision: update.Revision + uint64(try.number)<<40})
		}
	}), errNoAnswer)
}

// post replaces an update that the reader has not taken, keeping its events. It has one caller at a time, so it never waits.
func post(updates chan link.Update, update link.Update) {
	select {
	case unread := <-updates:
		update.Events = slices.Concat(unread.Events[max(0, len(unread.Events)-maxBacklog):], update.Events)
	default:
	}
	updates <- update
}
