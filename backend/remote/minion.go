package remote

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"saltlink/backend/internal/dispatch"
	"saltlink/backend/internal/wait"
	"saltlink/backend/link"
)

// maxSteps bounds the steps that wait for a slow reader.
const maxSteps = 256

// minion is one minion of a host, by its place in the host's list.
type minion struct {
	host  *host
	far   dispatch.Host
	index int
}

// ask returns the last reply's answer, with the pages of a history added up.
func (m *minion) ask(ctx context.Context, q dispatch.Question) (answer dispatch.Answer, err error) {
	s, err := m.host.session(ctx)
	if err != nil {
		return answer, err
	}
	var all link.History
	err = s.ask(ctx, call{Question: q, Minion: m.index}, func(frame reply) {
		page := frame.History
		all.Events, all.Periods = append(all.Events, page.Events...), append(all.Periods, page.Periods...)
		all.Findings, all.Notes = append(all.Findings, page.Findings...), append(all.Notes, page.Notes...)
		all.Loading = all.Loading || page.Loading
		answer, answer.History = frame.Answer, all
	})
	return answer, err
}

func (m *minion) Check(ctx context.Context, depth link.Depth) link.Snapshot {
	return m.adopt(m.ask(ctx, dispatch.Question{Op: dispatch.Check, Depth: depth}))
}

// adopt makes a snapshot, which the far side took of its own host, read right here.
func (m *minion) adopt(answer dispatch.Answer, err error) link.Snapshot {
	snapshot := m.far.Snapshot(answer, err)
	if err != nil {
		return snapshot
	}
	for i, finding := range snapshot.Findings {
		if finding.Code == link.CodeNeedsPrivilege && strings.Contains(finding.Summary, "sudo") {
			snapshot.Findings[i].Remedy = "Add --sudo, or log in as root."
		}
	}
	if more := m.host.unlisted(); more > 0 {
		snapshot.Notes = append(snapshot.Notes,
			fmt.Sprintf("This host has %s, found late: start saltlink again to see all.",
				link.Count(more, "more minion", "more minions")))
	}
	return snapshot
}

func (m *minion) Observe(ctx context.Context, depth link.Depth) (link.Observation, error) {
	return m.far.Observation(m.ask(ctx, dispatch.Question{Op: dispatch.Observe, Depth: depth})), ctx.Err()
}

func (m *minion) History(ctx context.Context, query link.Query) (link.History, error) {
	answer, err := m.ask(ctx, dispatch.Question{Op: dispatch.History, Query: query})
	if err != nil {
		return link.History{}, fmt.Errorf("%s: %w", m.far.Host, err)
	}
	past := m.far.History(answer)
	past.Events, past.Periods = link.List(past.Events), link.List(past.Periods)
	past.Findings = link.List(past.Findings)
	return past, nil
}

func (m *minion) Plan(ctx context.Context, request link.Request) link.Plan {
	answer, err := m.ask(ctx, dispatch.Question{Op: dispatch.Plan, Request: request})
	plan, err := m.far.Plan(request, answer, err)
	if err != nil {
		plan.Refusal = &link.Refusal{Reason: m.far.Unreachable(err).Summary}
	}
	return plan
}

// Apply sends the plan once. If no result comes back, the outcome is unknown.
func (m *minion) Apply(
	ctx context.Context, plan link.Plan, consent link.Consent, progress func(link.Step),
) link.Result {
	m.host.acting.RLock()
	defer m.host.acting.RUnlock()
	order, refused := dispatch.Vet(ctx, plan, consent, m.host.ReadOnly)
	s, err := m.host.session(ctx)
	if refused == nil && err != nil {
		return plan.Result(link.Refused, "Nothing was sent. "+m.far.Unreachable(err).Summary)
	}
	var result link.Result
	if err == nil {
		result, err = m.follow(ctx, s, order, progress)
	}
	switch {
	case err == nil:
		return m.far.Result(result)
	case refused != nil:
		return *refused
	default:
		return plan.Result(link.Unverified, link.Clean(fmt.Sprintf(
			"The action was cut off: %v. If it had begun, it finishes on the host, whose history then has the "+
				"outcome. It is not sent again: check the minion first.", err)))
	}
}

// follow sends an action and passes on its steps, without holding up the connection.
func (m *minion) follow(ctx context.Context, s *session, o dispatch.Order, tell func(link.Step)) (link.Result, error) {
	c := call{Question: dispatch.Question{Op: dispatch.Apply}, Order: o, Minion: m.index}
	var result *link.Result
	var err error
	steps := make(chan link.Step, maxSteps)
	go func() {
		defer close(steps)
		err = s.ask(ctx, c, func(frame reply) {
			if result = frame.Result; frame.Step != nil && len(steps) < maxSteps {
				steps <- *frame.Step
			}
		})
	}()
	for step := range steps {
		if tell != nil {
			tell(step)
		}
	}
	if err != nil || result == nil || result.Outcome.Rank() < 0 {
		return link.Result{}, cmp.Or(err, dispatch.ErrNoAnswer)
	}
	return *result, nil
}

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
