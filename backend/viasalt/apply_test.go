package viasalt

import (
	"context"
	"crypto/rand"
	"strings"
	"sync"
	"testing"
	"time"

	"saltlink/backend/fleet"
	"saltlink/backend/internal/dispatch"
	"saltlink/backend/link"
	"saltlink/probes/process"
)

var (
	failover  = link.Request{Action: link.Failover}
	confirmed = link.Consent{Confirmed: true}
)

func only(op dispatch.Op) func(dispatch.Op) bool {
	return func(other dispatch.Op) bool { return other == op }
}

func TestAnOutcomeSurvivesLostJobs(t *testing.T) {
	for name, c := range map[string]struct {
		fault   func(*standIn)
		outcome link.Outcome
		words   string
		applied int
	}{
		"nothing is lost":    {func(*standIn) {}, link.Succeeded, "moved", 1},
		"the return is lost": {func(m *standIn) { m.mute = only(dispatch.Apply) }, link.Succeeded, "moved", 1},
		"the minion has left": {func(m *standIn) {
			m.mute, m.deaf, m.sends = only(dispatch.Apply), only(opOutcome), true
		}, link.Succeeded, "moved", 1},
		"left without a word": {func(m *standIn) { m.deaf = only(opOutcome) }, link.Unverified, "not sent again", 1},
		"the order is lost":   {func(m *standIn) { m.deaf = only(dispatch.Apply) }, link.Refused, "withdrawn", 0},
	} {
		inSite(t, 1, func(t *testing.T, s *site, minions []link.Minion) {
			m := s.minions["web00"]
			c.fault(m)
			result := minions[0].Apply(t.Context(), minions[0].Plan(t.Context(), failover), confirmed, nil)
			orders := s.published(dispatch.Apply)
			if result.Outcome != c.outcome || !strings.Contains(result.Message, c.words) || len(orders) != 1 {
				t.Fatalf("%s: %d orders: %+v", name, len(orders), result)
			}
			if s.runOn(t.Context(), m, orders[0]); m.timesApplied() != c.applied {
				t.Errorf("%s: applied %d times once the order came again", name, m.applied)
			}
			if (len(m.refused) == 1) != (c.outcome == link.Refused) {
				t.Errorf("%s: its history has the refusals %q", name, m.refused)
			}
		})
	}
}

func TestAnOrderThatArrivesLateIsNotApplied(t *testing.T) {
	inSite(t, 1, func(t *testing.T, s *site, minions []link.Minion) {
		m, plan := s.minions["web00"], minions[0].Plan(t.Context(), failover)
		m.deaf = always
		if result := minions[0].Apply(t.Context(), plan, confirmed, nil); result.Outcome != link.Unverified {
			t.Errorf("%+v", result)
		}
		if s.runOn(t.Context(), m, s.published(dispatch.Apply)[0]); m.timesApplied() != 0 {
			t.Error("the thawed minion acted")
		}
		if len(m.refused) != 1 || !strings.Contains(m.refused[0], "too late") {
			t.Errorf("its history has the refusals %q", m.refused)
		}
	})
}

func TestABatchIsOneJobAndOutlivesItsContext(t *testing.T) {
	inSite(t, 3, func(t *testing.T, s *site, minions []link.Minion) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		var batch sync.WaitGroup
		for _, minion := range minions {
			batch.Go(func() {
				result := minion.Apply(ctx, minion.Plan(ctx, failover), confirmed, nil)
				if result.Message != result.ID+" moved" {
					t.Errorf("%+v", result)
				}
			})
		}
		if batch.Wait(); len(s.published(dispatch.Apply)) != 1 {
			t.Errorf("%d jobs", len(s.published(dispatch.Apply)))
		}
	})
}

func TestOneMinionCannotReportForAnother(t *testing.T) {
	inSite(t, 1, func(t *testing.T, s *site, minions []link.Minion) {
		s.minions["web00"].deaf = only(opOutcome)
		success := dispatch.Answer{Result: &link.Result{Outcome: link.Succeeded}}
		time.AfterFunc(10*time.Second, func() {
			word, _ := pack(reply{Token: s.published(dispatch.Apply)[0].Orders[0].Token, Answer: success})
			s.inbox.deliver("other", word)
		})
		result := minions[0].Apply(t.Context(), minions[0].Plan(t.Context(), failover), confirmed, nil)
		if result.Outcome != link.Unverified {
			t.Errorf("%+v", result)
		}
	})
}

func TestTheRefusalsOfAFleetAreOneJobThatSparesTheSilent(t *testing.T) {
	inSite(t, 40, func(t *testing.T, s *site, minions []link.Minion) {
		s.minions["web07"].deaf = always
		plan, start := fleet.Prepare(t.Context(), minions, failover), time.Now()
		plan.Run(t.Context(), link.Consent{}, fleet.Pace{}, nil)
		if _ = s.Close(); len(s.published(dispatch.Apply)) != 1 || time.Since(start) > spacing {
			t.Errorf("%d jobs in %v", len(s.published(dispatch.Apply)), time.Since(start))
		}
		for id, m := range s.minions {
			if (len(m.refused) == 1) == (id == "web07") || m.applied != 0 {
				t.Errorf("%s applied %d orders, and refused %q", id, m.applied, m.refused)
			}
		}
	})
}

func TestAnOrderRightAfterARefusalIsApplied(t *testing.T) {
	inSite(t, 1, func(t *testing.T, s *site, minions []link.Minion) {
		m, plan := s.minions["web00"], minions[0].Plan(t.Context(), failover)
		minions[0].Apply(t.Context(), plan, link.Consent{}, nil)
		if result := minions[0].Apply(t.Context(), plan, confirmed, nil); m.timesApplied() != 1 || len(m.refused) != 1 {
			t.Errorf("%+v, after the refusals %q", result, m.refused)
		}
	})
}

func TestATokenIsNoPath(t *testing.T) {
	if _, err := receiptOf(t.TempDir(), "../"+rand.Text()); err == nil {
		t.Error("it was taken")
	}
}

func TestOnlyTheJobsOwnDaemonSaysWhereSaltCallIs(t *testing.T) {
	seen := link.Observation{
		Process: process.Minion{Daemon: &process.Process{PID: 7, Programs: []string{"/opt/salt/salt-minion"}}},
	}
	own, threaded, stranger := assign(seen, []int{9, 7, 1}), assign(seen, []int{7, 1}), assign(seen, []int{9, 8, 1})
	if own.Programs == nil || own.Job != 9 || threaded.Programs == nil || threaded.Job != 0 ||
		stranger.Programs != nil {
		t.Errorf("%+v, %+v, %+v", own, threaded, stranger)
	}
}
