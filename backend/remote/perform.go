package remote

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"saltlink/backend/internal/dispatch"
	"saltlink/backend/link"
)

// pageSize is how many events or periods go in one frame, unless they are too long for it.
const pageSize = 1000

func (s *server) perform(ctx context.Context, c call) (reply, error) {
	if c.Op == opOpen {
		return reply{ConfigDirs: s.host.ConfigDirs(ctx)}, nil
	}
	if c.Minion < 0 || c.Minion >= len(s.minions) {
		return reply{}, fmt.Errorf("there is no minion %d", c.Minion)
	}
	answer, err := dispatch.Perform(ctx, s.minions[c.Minion], c.Question, c.Order, dispatch.Stream{
		Step: func(step link.Step) { s.offer(reply{ID: c.ID, Step: &step}) },
		Update: func(ctx context.Context, update link.Update) error {
			return inPages(update.Events, func(events []link.Event) error {
				update.Events = events
				return s.send(ctx, reply{ID: c.ID, Update: &update})
			})
		},
	})
	if err == nil && c.Op == dispatch.History {
		err = s.sendLists(ctx, c.ID, answer.History)
		answer.History.Events, answer.History.Periods = nil, nil
	}
	return reply{Answer: answer}, err
}

// sendLists sends the parts of a history that may be too long for one frame.
func (s *server) sendLists(ctx context.Context, id uint64, all link.History) error {
	page := func(part link.History) error {
		return s.send(ctx, reply{ID: id, Answer: dispatch.Answer{History: part}})
	}
	err := inPages(all.Events, func(events []link.Event) error { return page(link.History{Events: events}) })
	if err != nil {
		return err
	}
	return inPages(all.Periods, func(periods []link.Period) error { return page(link.History{Periods: periods}) })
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
