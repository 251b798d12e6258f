package remote

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"saltlink/backend/link"
)

// pageSize is how many events or periods go in one frame, unless they are too long for it.
const pageSize = 1000

// perform does what a call asks, and returns its last reply.
func (s *server) perform(ctx context.Context, c call) reply {
	if c.Op == opOpen {
		return reply{ConfigDirs: s.host.ConfigDirs(ctx)}
	}
	if c.Minion < 0 || c.Minion >= len(s.minions) {
		return failure(fmt.Errorf("there is no minion %d", c.Minion))
	}
	switch minion := s.minions[c.Minion]; c.Op {
	case opCheck:
		return reply{Snapshot: new(minion.Check(ctx, c.Depth))}
	case opWatch:
		return failure(s.watch(ctx, c.ID, minion))
	case opHistory:
		return failure(s.history(ctx, c, minion))
	case opObserve:
		seen, err := minion.Observe(ctx, c.Depth)
		if err != nil {
			return failure(err)
		}
		return reply{Observation: &seen}
	case opPlan:
		return reply{Plan: new(minion.Plan(ctx, c.Request))}
	case opApply:
		// An action that waited for the connection could leave the minion between two masters.
		return reply{Result: new(minion.Apply(ctx, c.Plan, c.Consent, func(step link.Step) { s.offer(reply{ID: c.ID, Step: &step}) }))}
	default:
		return failure(fmt.Errorf("this saltlink has no %q call", c.Op))
	}
}

func failure(err error) reply {
	if err == nil {
		return reply{}
	}
	return reply{Error: err.Error()}
}

// watch passes updates on. While the connection is stalled it takes none, and the minion skips snapshots for it.
func (s *server) watch(ctx context.Context, id uint64, minion link.Minion) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	for update := range minion.Watch(ctx) {
		err := inPages(update.Events, func(events []link.Event) error {
			return s.send(ctx, reply{ID: id, Update: &link.Update{Snapshot: update.Snapshot, Events: events, Revision: update.Revision}})
		})
		if err != nil {
			stop(err)
		}
	}
	return context.Cause(ctx)
}

func (s *server) history(ctx context.Context, c call, minion link.Minion) error {
	all, err := minion.History(ctx, c.Query)
	if err != nil {
		return err
	}
	page := func(part link.History) error { return s.send(ctx, reply{ID: c.ID, History: &part}) }
	if err := inPages(all.Events, func(events []link.Event) error { return page(link.History{Events: events}) }); err != nil {
		return err
	}
	if err := inPages(all.Periods, func(periods []link.Period) error { return page(link.History{Periods: periods}) }); err != nil {
		return err
	}
	all.Events, all.Periods = nil, nil
	return page(all)
}

// inPages sends the items in order, in at least one page, and halves a page that is too large for a frame.
func inPages[T any](items []T, send func([]T) error) error {
	size := pageSize
	if len(items) <= size {
		if err := send(items); !errors.Is(err, errFrameSize) || len(items) < 2 {
			return err
		}
		size = (len(items) + 1) / 2
	}
	for page := range slices.Chunk(items, size) {
		if err := inPages(page, send); err != nil {
			return err
		}
	}
	return nil
}
