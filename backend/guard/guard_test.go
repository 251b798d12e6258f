package guard

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"saltlink/backend/link"
	"saltlink/backend/link/linktest"
)

// scripted is a minion whose snapshots and plans a test sets, and which records as the engine does.
type scripted struct {
	link.Minion
	updates chan link.Update
	// planned runs during each plan, and unreadable is what History fails with.
	planned    func(*link.Plan)
	unreadable error

	plans   int
	events  []link.Event
	results []link.Result
	left    int
}

func (m *scripted) show(s scene) { m.updates <- link.Update{Snapshot: s.snapshot()} }

func (m *scripted) Watch(ctx context.Context) <-chan link.Update {
	updates := m.updates
	context.AfterFunc(ctx, func() { close(updates) })
	return updates
}

func (m *scripted) History(context.Context, link.Query) (link.History, error) {
	return link.History{Events: m.events}, m.unreadable
}

func (m *scripted) Plan(_ context.Context, request link.Request) link.Plan {
	plan := link.Plan{Request: request, From: m1, To: m2}
	if m.plans++; m.planned != nil {
		m.planned(&plan)
	}
	return plan
}

func (m *scripted) Apply(_ context.Context, plan link.Plan, consent link.Consent, _ func(link.Step)) link.Result {
	result := plan.Result(link.Succeeded, "")
	if refusal := plan.Unconsented(consent); refusal != nil {
		result = plan.Result(link.Refused, refusal.String())
	}
	m.events = append(m.events, link.Event{
		At: time.Now(), Record: &link.Record{Plan: plan, Consent: consent, Result: &result},
	})
	return result
}

func (m *scripted) Ended(result link.Result) { m.results = append(m.results, result) }
func (m *scripted) Allowance(left int)       { m.left = left }

// guardFor runs a guard for that long on a minion whose master stays frozen, whatever is done.
func (m *scripted) guardFor(t *testing.T, length time.Duration, set Settings) {
	ctx, cancel := context.WithTimeout(t.Context(), length)
	defer cancel()
	m.updates, m.results = make(chan link.Update, 1), nil
	m.show(on(linktest.Failover, 1).freeze(1))
	Run(ctx, m, set, slog.New(slog.DiscardHandler), m)
}

func (m *scripted) want(t *testing.T, outcomes string, lastMessage string) {
	t.Helper()
	var got []string
	message := ""
	for _, result := range m.results {
		got, message = append(got, string(result.Outcome)), result.Message
	}
	if strings.Join(got, " ") != outcomes || !strings.Contains(message, lastMessage) {
		t.Errorf("want %q ending in %q, got %+v", outcomes, lastMessage, m.results)
	}
	if slices.ContainsFunc(m.events, func(e link.Event) bool {
		return !e.Record.Consent.Guard || len(e.Record.Consent.Evidence) == 0
	}) {
		t.Errorf("a record lacks the guard's mark or its evidence: %+v", m.events)
	}
}

func TestLimitIsSaidOnceAndSurvivesARestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, set := new(scripted), defaults
		set.Limit = 2
		m.guardFor(t, 20*time.Minute, set)
		m.want(t, "succeeded succeeded refused", "limit of 2 actions an hour")
		m.guardFor(t, 20*time.Minute, set)
		m.want(t, "refused", "limit of 2 actions an hour")
		if m.left != 0 || m.plans != 2 {
			t.Errorf("%d actions left, after %d plans", m.left, m.plans)
		}
		m.guardFor(t, 21*time.Minute+30*time.Second, set)
		m.want(t, "refused succeeded succeeded refused", "limit")
	})
}

func TestOnlyRisksThatCannotStrandAreAccepted(t *testing.T) {
	for _, name := range link.RiskNames() {
		synctest.Test(t, func(t *testing.T) {
			m := &scripted{planned: func(plan *link.Plan) { plan.Risks = []link.Risk{{Name: name, Why: "A risk."}} }}
			m.guardFor(t, 10*time.Second, defaults)
			if name == link.RiskUnverifiedTarget || name == link.RiskRestart {
				m.want(t, "refused", "The guard never accepts "+string(name))
			} else {
				m.want(t, "succeeded", "")
			}
		})
	}
}

func TestDryRunRecordsOnceAndRehearsesSeldom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, set := new(scripted), defaults
		set.DryRun = true
		m.guardFor(t, time.Hour, set)
		m.want(t, "refused", "Dry run: the guard would failover from m1.example.com to m2.example.com.")
		if m.plans > 20 || m.left != set.Limit {
			t.Errorf("%d plans in an hour, and %d actions left", m.plans, m.left)
		}
	})
}

func TestMasterThatAnswersThePlanIsNotLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := new(scripted)
		m.planned = func(*link.Plan) { m.show(on(linktest.Failover, 1)) }
		m.guardFor(t, time.Minute, defaults)
		m.want(t, "", "")
		if m.plans != 1 {
			t.Errorf("%d plans", m.plans)
		}
	})
}

func TestNoActionWhileTheAllowanceIsUnknown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := &scripted{unreadable: errors.New("the disk hangs")}
		m.guardFor(t, time.Minute, defaults)
		m.want(t, "", "")
	})
}
