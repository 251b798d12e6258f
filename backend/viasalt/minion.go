package viasalt

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"saltlink/backend/internal/dispatch"
	"saltlink/backend/internal/wait"
	"saltlink/backend/link"
	"saltlink/internal/list"
	"saltlink/probes/saltcmd"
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
	// silent tells that its last job brought no answer.
	silent atomic.Bool
	// turn is held while a refusal is on its way, since a job has room for one order to each minion.
	turn chan struct{}
}

// ID is the name of the minion's key.
func (m *Minion) ID() string { return link.Clean(m.id) }

func (m *Minion) far() dispatch.Host {
	if link.ShellWord(m.id) != m.id || strings.Contains(m.id, "@") {
		return dispatch.Host{Host: m.ID()} // As a target, the id could match other minions.
	}
	flags := "--via-salt " + m.id
	if dir := m.host.options.ConfigDir; dir != "" {
		flags += " -c " + link.ShellWord(dir)
	}
	return dispatch.Host{Host: m.ID(), Salt: flags}
}

// ask puts the question in a job that it shares with the other minions that are asked the same.
func (m *Minion) ask(ctx context.Context, q dispatch.Question, orders ...order) (reply, error) {
	if m.unlisted != nil {
		return reply{}, m.unlisted
	}
	told := sign{err: saltcmd.ErrNotStarted}
	if s := m.host.join(m.id, q, orders); s != nil {
		select {
		case <-s.done:
			told = s.sign
		case <-ctx.Done():
			told.err = ctx.Err()
		}
	}
	m.silent.Store(told.err != nil && ctx.Err() == nil)
	if told.err == nil && !told.Now.IsZero() {
		m.ahead.Store(int64(time.Until(told.Now)))
	}
	return told.reply, told.err
}

// Answers tells whether test.ping from this master comes back within a few seconds.
func (m *Minion) Answers(ctx context.Context) link.Answer {
	_, err := m.ask(ctx, dispatch.Question{Op: opPing})
	if err != nil && !errors.Is(err, ErrNoReturn) {
		return link.Unsure
	}
	return link.AnswerOf(err == nil)
}

// Look is Check, with the reason where the minion could not be asked.
func (m *Minion) Look(ctx context.Context, depth link.Depth) (link.Snapshot, error) {
	r, err := m.ask(ctx, dispatch.Question{Op: dispatch.Check, Depth: depth})
	return m.snapshot(r, err), err
}

// Check looks once.
func (m *Minion) Check(ctx context.Context, depth link.Depth) link.Snapshot {
	snapshot, _ := m.Look(ctx, depth)
	return snapshot
}

func (m *Minion) snapshot(r reply, err error) link.Snapshot {
	snapshot := m.far().Snapshot(r.Answer, err)
	if m.unlisted == nil {
		snapshot.ID = m.ID()
	}
	return snapshot
}

// History returns the timeline, or its newest part where the whole does not fit a job's return.
func (m *Minion) History(ctx context.Context, query link.Query) (link.History, error) {
	r, err := m.ask(ctx, dispatch.Question{Op: dispatch.History, Query: query})
	return m.far().History(r.Answer), err
}

// Observe returns the facts of one look. Those of a minion that cannot be asked say why.
func (m *Minion) Observe(ctx context.Context, depth link.Depth) (link.Observation, error) {
	r, err := m.ask(ctx, dispatch.Question{Op: dispatch.Observe, Depth: depth})
	return m.far().Observation(r.Answer, err), ctx.Err()
}

// Plan rehearses an action on the minion.
func (m *Minion) Plan(ctx context.Context, request link.Request) link.Plan {
	r, err := m.ask(ctx, dispatch.Question{Op: dispatch.Plan, Request: request})
	plan, err := m.far().Plan(request, r.Answer, err)
	if err != nil {
		return m.Refusal(request, "Cannot ask the minion: "+err.Error()+".")
	}
	return plan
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
			r, err := m.ask(ctx, dispatch.Question{Op: dispatch.Watch})
			if ctx.Err() != nil {
				return
			}
			update := link.Update{Snapshot: m.snapshot(r, err)}
			if err == nil {
				// An action is news when it has its outcome.
				r.Events = list.Where(r.Events, func(e link.Event) bool {
					return e.Record == nil || e.Record.Result != nil
				})
				update.Events, seen = news(cmp.Or(seen, &r).Events, r.Events), &r
			}
			revision += uint64(len(update.Events))
			update.Revision = revision + m.actions.Load()
			dispatch.Post(updates, update)
			if !wait.For(ctx, every-time.Since(m.host.opened)%every) {
				return
			}
		}
	}()
	return updates
}

// news allows that a look at the log may put the same event a little earlier or later; an action's time is fixed.
func news(before, now []link.Event) []link.Event {
	return list.Where(now, func(e link.Event) bool {
		return !slices.ContainsFunc(before, func(old link.Event) bool {
			shifted := e.Record == nil && old.At.Sub(e.At).Abs() < time.Second
			return old.Kind == e.Kind && old.To == e.To && (shifted || old.At.Equal(e.At))
		})
	})
}
