package viasalt

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"saltlink/backend/diagnose"
	"saltlink/backend/internal/wait"
	"saltlink/backend/link"
)

// Minion is one minion that is reached through jobs. Its id stands in for the name of its host.
type Minion struct {
	host *Host
	id   string
	// unlisted is set on the stand-in for a target that gave no minions.
	unlisted error
	// ahead is how far the minion's clock was ahead of this one at its last reply.
	ahead atomic.Int64
	// actions counts the actions that have ended, each of which changes the history.
	actions atomic.Uint64
}

// ID is the name of the minion's key.
func (m *Minion) ID() string { return link.Clean(m.id) }

func (m *Minion) ask(ctx context.Context, q question, orders ...order) (reply, error) {
	if m.unlisted != nil {
		return reply{}, m.unlisted
	}
	r, err := m.host.ask(ctx, m.id, q, orders...)
	if err == nil && !r.Now.IsZero() {
		m.ahead.Store(int64(time.Until(r.Now)))
	}
	return r, err
}

// Answers tells whether test.ping from this master comes back within a few seconds.
func (m *Minion) Answers(ctx context.Context) link.Answer {
	_, err := m.ask(ctx, question{Op: opPing})
	if err != nil && !errors.Is(err, ErrNoReturn) {
		return link.Unsure
	}
	return link.AnswerOf(err == nil)
}

// Look is Check, with the reason where the minion could not be asked.
func (m *Minion) Look(ctx context.Context, depth link.Depth) (link.Snapshot, error) {
	r, err := m.ask(ctx, question{Op: opCheck, Depth: depth})
	return m.snapshot(r, err), err
}

// Check looks once.
func (m *Minion) Check(ctx context.Context, depth link.Depth) link.Snapshot {
	return m.snapshot(m.ask(ctx, question{Op: opCheck, Depth: depth}))
}

func (m *Minion) snapshot(r reply, err error) link.Snapshot {
	if err == nil && r.Snapshot.Status.Rank() < 0 {
		err = errors.New("its answer holds no status")
	}
	if err != nil {
		r.Snapshot = diagnose.Unreachable(m.ID(), link.Clean(err.Error()), time.Now())
	}
	r.Snapshot.Host = m.ID()
	if m.unlisted == nil {
		r.Snapshot.ID = m.ID()
	}
	return r.Snapshot
}

// History returns the timeline, or its newest part where the whole does not fit a job's return.
func (m *Minion) History(ctx context.Context, query link.Query) (link.History, error) {
	r, err := m.ask(ctx, question{Op: opHistory, Query: query})
	return r.History, err
}

// Observe returns the facts of one look. Those of a minion that cannot be asked say why.
func (m *Minion) Observe(ctx context.Context, depth link.Depth) (link.Observation, error) {
	r, err := m.ask(ctx, question{Op: opObserve, Depth: depth})
	if err != nil {
		r.Observation = link.Observation{At: time.Now(), Unreachable: link.Clean(err.Error())}
	}
	r.Observation.Host = m.ID()
	return r.Observation, ctx.Err()
}

// Plan rehearses an action on the minion.
func (m *Minion) Plan(ctx context.Context, request link.Request) link.Plan {
	r, err := m.ask(ctx, question{Op: opPlan, Request: request})
	if err == nil && r.Plan.Request != link.Scrub(request) {
		err = errors.New("it answered with the plan of another action")
	}
	if err != nil {
		return m.Refusal(request, "Cannot ask the minion: "+err.Error()+".")
	}
	r.Plan.Host = m.ID()
	return r.Plan
}

// Refusal is the plan of a request that is refused on the master's side.
func (m *Minion) Refusal(request link.Request, reason string) link.Plan {
	return link.Scrub(link.Plan{Request: request, Host: m.id, ID: m.id, Refusal: &link.Refusal{Reason: reason}})
}

// Watch looks at the same moments as the host's other watches, so that all share one job.
func (m *Minion) Watch(ctx context.Context) <-chan link.Update {
	updates := make(chan link.Update, 1)
	go func() {
		defer close(updates)
		var seen *reply
		var revision uint64
		for every := m.host.options.Every; ; {
			r, err := m.ask(ctx, question{Op: opWatch})
			if ctx.Err() != nil {
				return
			}
			update := link.Update{Snapshot: m.snapshot(r, err)}
			if err == nil {
				update.Events, seen = news(cmp.Or(seen, &r).Events, r.Events), &r
			}
			revision += uint64(len(update.Events))
			update.Revision = revision + m.actions.Load()
			replace(updates, update)
			if !wait.For(ctx, every-time.Since(m.host.opened)%every) {
				return
			}
		}
	}()
	return updates
}

// news returns the events that were not there before. A look at the log may put the same event a little earlier or later.
func news(before, now []link.Event) []link.Event {
	return slices.DeleteFunc(slices.Clone(now), func(e link.Event) bool {
		return slices.ContainsFunc(before, func(old link.Event) bool {
			return old.Kind == e.Kind && old.To == e.To && old.At.Sub(e.At).Abs() < time.Second
		})
	})
}

// replace takes back an update that was not read, and keeps its events.
func replace(updates chan link.Update, update link.Update) {
	select {
	case unread := <-updates:
		update.Events = slices.Concat(unread.Events[max(0, len(unread.Events)-maxRecent):], update.Events)
	default:
	}
	updates <- update
}
