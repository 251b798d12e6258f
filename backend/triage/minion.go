package triage

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"saltlink/backend/diagnose"
	"saltlink/backend/internal/wait"
	"saltlink/backend/link"
	"saltlink/backend/masterview"
)

// retryEvery is how often a watch tries again to find a minion that is not where the master last saw it.
const retryEvery = 10 * time.Second

// minion is an accepted minion, on the host where it should be. It is never another that runs there.
type minion struct {
	site *Site
	seen masterview.Minion
	host link.Host
	err  error

	mu    sync.Mutex
	found link.Minion
}

// own finds the minion by its id. A host whose only minion tells no id has that one, which says why.
func (m *minion) own(ctx context.Context) (link.Minion, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.found != nil || m.err != nil {
		return m.found, m.err
	}
	all := m.host.Minions(ctx)
	if len(all) == 1 {
		m.found = all[0] // Each answer is held against the id.
		return m.found, nil
	}
	for _, candidate := range all {
		if s := candidate.Check(ctx, link.Passive); s.ID == m.seen.ID && s.Kind != link.KindSyndic {
			m.found = candidate
			return candidate, nil
		}
	}
	return nil, fmt.Errorf("none of the %d minions there has this id", len(all))
}

func (m *minion) isOther(id string) error {
	if id != "" && id != m.seen.ID {
		return fmt.Errorf("the minion there is %s, so the address has gone to another host", id)
	}
	return nil
}

// adopt names the minion, and adds what the master knows to a look that found nothing out.
func (m *minion) adopt(snapshot link.Snapshot, err error) link.Snapshot {
	if err == nil {
		err = m.isOther(snapshot.ID)
	}
	if err != nil {
		host := m.seen.ID
		if m.host != nil {
			host = m.host.Name()
		}
		snapshot = diagnose.Unreachable(host, err.Error(), time.Now())
	}
	if snapshot.ID = m.seen.ID; snapshot.Status == link.StatusUnknown && len(snapshot.Findings) > 0 {
		snapshot.Findings = slices.Clone(snapshot.Findings)
		top := &snapshot.Findings[0]
		top.Evidence = append(slices.Clip(top.Evidence), "On the master: "+m.seen.Why+".")
	}
	return snapshot
}

func (m *minion) Check(ctx context.Context, depth link.Depth) link.Snapshot {
	own, err := m.own(ctx)
	if err != nil {
		return m.adopt(link.Snapshot{}, err)
	}
	return m.adopt(own.Check(ctx, depth), nil)
}

func (m *minion) Watch(ctx context.Context) <-chan link.Update {
	updates := make(chan link.Update)
	send := func(update link.Update, err error) {
		update.Snapshot = m.adopt(update.Snapshot, err)
		select {
		case updates <- update:
		case <-ctx.Done():
		}
	}
	go func() {
		defer close(updates)
		own, err := m.own(ctx)
		for ; err != nil; own, err = m.own(ctx) {
			if send(link.Update{}, err); !wait.For(ctx, retryEvery) {
				return
			}
		}
		for update := range own.Watch(ctx) {
			send(update, nil)
		}
	}()
	return updates
}

// verified is own, for answers that do not tell whose they are.
func (m *minion) verified(ctx context.Context) (link.Minion, error) {
	own, err := m.own(ctx)
	if err != nil {
		return nil, err
	}
	return own, m.isOther(own.Check(ctx, link.Passive).ID)
}

func (m *minion) History(ctx context.Context, query link.Query) (link.History, error) {
	own, err := m.verified(ctx)
	if err != nil {
		return link.History{}, err
	}
	return own.History(ctx, query)
}

func (m *minion) Observe(ctx context.Context, depth link.Depth) (link.Observation, error) {
	own, err := m.verified(ctx)
	if err != nil {
		return link.Observation{At: time.Now(), Host: m.seen.ID, Unreachable: err.Error()}, ctx.Err()
	}
	return own.Observe(ctx, depth)
}

func (m *minion) Plan(ctx context.Context, request link.Request) link.Plan {
	own, err := m.verified(ctx)
	if err != nil {
		refusal := &link.Refusal{Reason: link.Clean(fmt.Sprintf("Cannot reach the minion: %v.", err))}
		return link.Plan{Request: request, Host: m.seen.ID, ID: m.seen.ID, Refusal: refusal}
	}
	return own.Plan(ctx, request)
}

// Apply adds the master's own proof: the minion answers its ping.
func (m *minion) Apply(
	ctx context.Context, plan link.Plan, consent link.Consent, progress func(link.Step),
) link.Result {
	own, err := m.own(context.WithoutCancel(ctx))
	if err != nil || plan.Refusal != nil && plan.PID == 0 {
		return plan.Result(link.Refused, plan.Unconsented(consent).String())
	}
	result := own.Apply(ctx, plan, consent, progress)
	if result.Outcome != link.Succeeded {
		return result
	}
	if progress != nil {
		progress(link.Step{Text: "Pinging it from the master"})
	}
	ctx = context.WithoutCancel(ctx)
	view, err := m.site.pings.ping(ctx, m.site.Masters, m.seen.ID)
	answers := slices.ContainsFunc(view.Minions, func(seen masterview.Minion) bool {
		return seen.ID == m.seen.ID && seen.Answers == link.Yes
	})
	switch {
	case answers:
		result.Message += " It answers the master's ping."
	case err != nil || !view.Pinged:
		result.Message += " The master's ping could not be tried."
	case !isOn(own.Check(ctx, link.Passive), view) && plan.Request.Action != link.Fix:
		result.Message += " It is on a master that is not in view, so no ping confirms that."
	case plan.Request.Action == link.Fix: // It may need a restart yet.
		result.Message += " It does not answer the master's ping yet."
	default:
		result.Outcome, result.Message = link.Failed, result.Message+" But it does not answer the master's ping."
	}
	return result
}
