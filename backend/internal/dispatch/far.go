package dispatch

import (
	"context"
	"fmt"

	"saltlink/backend/link"
	"saltlink/internal/list"
)

// maxRecent bounds the events in the answer to a watch that has no stream.
const maxRecent = 200

// Stream carries what comes before the answer. It is zero for a carrier with one reply to a call.
type Stream struct {
	// Update may wait, while the minion skips snapshots for it.
	Update func(context.Context, link.Update) error
	// Step must not wait: that could leave the minion between two masters.
	Step func(link.Step)
}

func Perform(ctx context.Context, minion link.Minion, q Question, o Order, stream Stream) (a Answer, err error) {
	switch q.Op {
	case Check:
		a.Snapshot = new(minion.Check(ctx, q.Depth))
	case Watch:
		if stream.Update == nil {
			return poll(ctx, minion)
		}
		err = watch(ctx, minion, stream)
	case History:
		// Without a stream the process ends with the call, so nothing would go on reading.
		q.Query.Partial = q.Query.Partial && stream.Update != nil
		a.History, err = minion.History(ctx, q.Query)
	case Observe:
		a.Observation = new(link.Observation)
		*a.Observation, err = minion.Observe(ctx, q.Depth)
	case Plan:
		a.Plan = new(minion.Plan(ctx, q.Request))
	case Apply:
		a.Result = new(minion.Apply(ctx, o.Plan, o.Consent, stream.Step))
	default:
		err = fmt.Errorf("its saltlink cannot do %q", q.Op)
	}
	return a, err
}

func watch(ctx context.Context, minion link.Minion, stream Stream) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	for update := range minion.Watch(ctx) {
		if err := stream.Update(ctx, update); err != nil {
			stop(err)
		}
	}
	return context.Cause(ctx)
}

// poll answers with the recent events, among which the near side finds the new ones.
func poll(ctx context.Context, minion link.Minion) (Answer, error) {
	snapshot := minion.Check(ctx, link.Quick)
	seen, err := minion.Observe(ctx, link.Named)
	return Answer{Snapshot: &snapshot, Events: list.Last(seen.Recent.Events, maxRecent)}, err
}
