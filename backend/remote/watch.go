package remote

import (
	"cmp"
	"context"

	"saltlink/backend/internal/dispatch"
	"saltlink/backend/internal/wait"
	"saltlink/backend/link"
)

// Watch sends the far side's updates. When the connection drops it says so in an update,
// and connects again with backoff.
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
				dispatch.Post(updates, update)
			})
			if ctx.Err() != nil {
				return
			}
			dispatch.Post(updates, link.Update{Snapshot: m.far.Unreachable(err), Revision: revision})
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
	watching := callOf(dispatch.Watch)
	watching.Minion = m.index
	return cmp.Or(s.ask(ctx, watching, func(frame reply) {
		if update := frame.Update; update != nil {
			update.Snapshot = m.adopt(dispatch.Answer{Snapshot: &update.Snapshot}, nil)
			update.Revision += uint64(try.number) << 40 // Each far process counts from the start.
			take(*update)
		}
	}), dispatch.ErrNoAnswer)
}
