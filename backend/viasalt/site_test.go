package viasalt

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"saltlink/backend/internal/dispatch"
	"saltlink/backend/internal/wait"
	"saltlink/backend/link"
	"saltlink/probes/saltcmd"
)

// site stands in for Salt between the real master's side and the real minion's side. Its time is synctest's.
type site struct {
	*Host
	minions map[string]*standIn

	mu   sync.Mutex
	jobs []call
}

// standIn is a minion, with the faults of its way to the master. It serves only the tests of delivery:
// what a real minion answers through jobs is in the contract test of the package dispatch.
type standIn struct {
	link.Minion
	id string
	// deaf drops a job, and mute drops its return. returns replaces that.
	deaf, mute func(dispatch.Op) bool
	returns    string
	// sends tells that salt-call gets through.
	sends bool

	mu      sync.Mutex
	applied int
	refused []string
	events  []link.Event
}

func inSite(t *testing.T, count int, test func(*testing.T, *site, []link.Minion)) {
	t.Helper()
	stateDir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		host, _ := Open(Options{Target: "*", StateDir: stateDir})
		s := &site{Host: host, minions: map[string]*standIn{}}
		for i := range count {
			never := func(dispatch.Op) bool { return false }
			s.minions[fmt.Sprintf("web%02d", i)] = &standIn{id: fmt.Sprintf("web%02d", i), deaf: never, mute: never}
		}
		host.salt, host.inbox.listen = s, func() {}
		defer host.Close()
		test(t, s, host.Minions(t.Context()))
	})
}

func (s *site) Match(context.Context, saltcmd.Target) ([]string, error) {
	return slices.Sorted(maps.Keys(s.minions)), nil
}

func (s *site) Run(ctx context.Context, job saltcmd.Job, returned func(saltcmd.Return)) error {
	c, err := unpack[call](strings.TrimPrefix(job.Args[1], "stdin="))
	if err != nil {
		return err
	}
	s.mu.Lock()
	s.jobs = append(s.jobs, c)
	s.mu.Unlock()
	missing := false
	for id := range strings.SplitSeq(job.Target.String(), ",") {
		m := s.minions[id]
		if m.deaf(c.Op) {
			missing = true
			continue
		}
		if value := s.runOn(ctx, m, c); m.mute(c.Op) {
			missing = true
		} else {
			returned(saltcmd.Return{ID: id, Value: value})
		}
	}
	if missing {
		wait.For(ctx, 15*time.Second)
	}
	return nil
}

func (s *site) runOn(ctx context.Context, m *standIn, c call) json.RawMessage {
	if m.returns != "" {
		return json.RawMessage(m.returns)
	}
	var seen link.Observation
	seen.Config.Link.ID = m.id
	word, _ := packFitting(server{m, nil, func(c call) error {
		s.work.Go(func() {
			_ = work(ctx, m, c) // The receipt shows how it went.
			receipt, _ := receiptOf(c.StateDir, c.Orders[0].Token)
			if result, _ := receipt.read(); m.sends {
				word, _ := pack(reply{Token: c.Orders[0].Token, Answer: dispatch.Answer{Result: result}})
				s.inbox.deliver(m.id, word)
			}
		})
		return nil
	}}.answer(ctx, c, seen))
	return output(word)
}

func output(stdout string) json.RawMessage {
	return fmt.Appendf(nil, `{"retcode": 0, "stdout": %q}`, stdout)
}

func (s *site) published(op dispatch.Op) []call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.jobs), func(c call) bool { return c.Op != op })
}

func (m *standIn) Observe(context.Context, link.Depth) (link.Observation, error) {
	return link.Observation{}, nil
}

func (m *standIn) Check(context.Context, link.Depth) link.Snapshot {
	return link.Snapshot{Host: link.LocalHost, ID: m.id, Status: link.StatusOK, Summary: "\x1b[2J" + m.id + " is well"}
}

func (m *standIn) History(context.Context, link.Query) (link.History, error) {
	return link.History{Events: m.events}, nil
}

func (m *standIn) Plan(_ context.Context, request link.Request) link.Plan {
	return link.Plan{Request: request, ID: m.id, From: "m1", To: "m2"}
}

func (m *standIn) Apply(_ context.Context, plan link.Plan, consent link.Consent, _ func(link.Step)) link.Result {
	if refusal := plan.Unconsented(consent); refusal != nil {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.refused = append(m.refused, refusal.Reason)
		return plan.Result(link.Refused, refusal.Reason)
	}
	time.Sleep(3 * time.Second)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.applied++
	return plan.Result(link.Succeeded, m.id+" moved")
}

func (m *standIn) timesApplied() int {
	time.Sleep(time.Minute)
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.applied
}
