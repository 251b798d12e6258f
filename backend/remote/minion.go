package remote

import (
	"context"
	"errors"
	"fmt"
	"time"

	"saltlink/backend/diagnose"
	"saltlink/backend/link"
)

// maxSteps bounds the steps that wait for a slow reader.
const maxSteps = 256

// minion is one minion of a host, by its place in the host's list.
type minion struct {
	host  *host
	index int
}

var errNoAnswer = errors.New("the saltlink there sent no answer")

func (m *minion) ask(ctx context.Context, c call, take func(reply)) error {
	s, err := m.host.session(ctx)
	if err != nil {
		return err
	}
	c.Minion = m.index
	return s.ask(ctx, c, take)
}

// fetch makes a call that has one answer, which pick finds in the last reply.
func fetch[T any](ctx context.Context, m *minion, c call, pick func(reply) *T) (answer T, err error) {
	var found *T
	if err := m.ask(ctx, c, func(frame reply) { found = pick(frame) }); err != nil {
		return answer, err
	}
	if found == nil {
		return answer, errNoAnswer
	}
	return *found, nil
}

// Check looks once.
func (m *minion) Check(ctx context.Context, depth link.Depth) link.Snapshot {
	snapshot, err := fetch(ctx, m, call{Op: opCheck, Depth: depth}, func(frame reply) *link.Snapshot { return frame.Snapshot })
	if err != nil {
		return m.unreachable(err)
	}
	return m.adopt(snapshot)
}

func (m *minion) unreachable(err error) link.Snapshot {
	return diagnose.Unreachable(m.host.Name(), err.Error(), time.Now())
}

// adopt makes a snapshot, which the far side took of its own host, read right here.
func (m *minion) adopt(snapshot link.Snapshot) link.Snapshot {
	if snapshot.Host = m.host.Name(); snapshot.Status.Rank() < 0 {
		snapshot.Status = link.StatusUnknown
	}
	snapshot.Findings = m.host.aimFindings(snapshot.Findings)
	for i, finding := range snapshot.Findings {
		if finding.Code == link.CodeNeedsPrivilege && snapshot.OS != "windows" {
			snapshot.Findings[i].Remedy = "Add --sudo, or log in as root."
		}
	}
	if more := m.host.unlisted(); more > 0 {
		snapshot.Notes = append(snapshot.Notes, fmt.Sprintf("This host has %s, found late: start saltlink again to see all.", link.Count(more, "more minion", "more minions")))
	}
	return snapshot
}

// Observe returns the facts of one look, or the one fact that the host cannot be reached.
func (m *minion) Observe(ctx context.Context, depth link.Depth) (link.Observation, error) {
	seen, err := fetch(ctx, m, call{Op: opObserve, Depth: depth}, func(frame reply) *link.Observation { return frame.Observation })
	if err != nil {
		seen = link.Observation{At: time.Now(), Unreachable: link.Clean(err.Error())}
	}
	seen.Host = m.host.Name()
	return seen, ctx.Err()
}

// History returns the timeline.
func (m *minion) History(ctx context.Context, query link.Query) (link.History, error) {
	all := link.History{Events: []link.Event{}, Findings: []link.Finding{}, Periods: []link.Period{}}
	err := m.ask(ctx, call{Op: opHistory, Query: query}, func(frame reply) {
		if page := frame.History; page != nil {
			all.Events, all.Periods = append(all.Events, page.Events...), append(all.Periods, page.Periods...)
			all.Findings, all.Notes, all.Loading = append(all.Findings, m.host.aimFindings(page.Findings)...), append(all.Notes, page.Notes...), page.Loading
		}
	})
	if err != nil {
		return link.History{}, fmt.Errorf("%s: %w", m.host.Name(), err)
	}
	return all, nil
}

// Plan rehearses an action.
func (m *minion) Plan(ctx context.Context, request link.Request) link.Plan {
	plan, err := fetch(ctx, m, call{Op: opPlan, Request: request}, func(frame reply) *link.Plan { return frame.Plan })
	if err != nil {
		plan.Refusal = &link.Refusal{Reason: m.unreachable(err).Summary}
	} else if plan.Refusal != nil {
		plan.Refusal.Instead = m.host.aim(plan.Refusal.Instead)
	}
	plan.Host, plan.Request = m.host.Name(), link.Scrub(request)
	return plan
}

// Apply sends the plan once. If no result comes back, the outcome is unknown.
func (m *minion) Apply(ctx context.Context, plan link.Plan, consent link.Consent, progress func(link.Step)) link.Result {
	m.host.acting.RLock()
	defer m.host.acting.RUnlock()
	if m.host.ReadOnly {
		// The far side was told too. With no consent, this holds even if it did not listen.
		plan.Refusal, consent = &link.Refusal{Reason: "saltlink is read-only.", Instead: "Start it without --read-only to act."}, link.Consent{}
	}
	refusal := plan.Unconsented(consent)
	s, err := m.host.session(ctx)
	if refusal == nil && ctx.Err() != nil {
		return plan.Result(link.Refused, "Cancelled before anything was changed.")
	} else if refusal == nil && err != nil {
		return plan.Result(link.Refused, "Nothing was sent. "+m.unreachable(err).Summary)
	}
	var result link.Result
	if err == nil {
		result, err = m.follow(ctx, s, call{Op: opApply, Minion: m.index, Plan: plan, Consent: consent}, progress)
	}
	switch {
	case err == nil:
		result.Host, result.Message = m.host.Name(), m.host.aim(result.Message)
		return result
	case refusal != nil: // it was sent only to be recorded
		return plan.Result(link.Refused, refusal.String())
	default:
		return plan.Result(link.Unverified, link.Clean(fmt.Sprintf("The action was cut off: %v. If it had begun, it finishes on the host, whose history then has the outcome. "+
			"It is not sent again: check the minion first.", err)))
	}
}

// follow sends an action and passes on its steps, without holding up the connection.
func (m *minion) follow(ctx context.Context, s *session, c call, progress func(link.Step)) (link.Result, error) {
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
		if progress != nil {
			progress(step)
		}
	}
	if err != nil {
		return link.Result{}, err
	}
	if result == nil || result.Outcome.Rank() < 0 {
		return link.Result{}, errNoAnswer
	}
	return *result, nil
}
