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
		for try := m.host.after(nil); ; {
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
			if try.err != nil || !try.session.alive() { // or else only the watch has failed
				try = m.host.after(try)
			}
		}
	}()
	return updates
}

func (m *minion) watchOnce(ctx context.Context, try *attempt, take func(link.Update)) error {
	s, err := try.wait(ctx)
	if err != nil {
		return err
	}
	watching := call{Question: dispatch.Question{Op: dispatch.Watch}, Minion: m.index}
	return cmp.Or(s.ask(ctx, watching, func(frame reply) {
		if update := frame.Update; update != nil {
			update.Snapshot = m.adopt(dispatch.Answer{Snapshot: &update.Snapshot}, nil)
			update.Revision += uint64(try.number) << 40 // Each far process counts from the start.
			take(*update)
		}
	}), dispatch.ErrNoAnswer)
}
