package viasalt

import (
	"context"
	"crypto/rand"
	"strings"
	"sync"
	"testing"
	"time"

	"saltlink/backend/link"
	"saltlink/probes/process"
)

var (
	failover  = link.Request{Action: link.Failover}
	confirmed = link.Consent{Confirmed: true}
)

func only(op operation) func(operation) bool {
	return func(other operation) bool { return other == op }
}

func TestAnOutcomeSurvivesLostJobs(t *testing.T) {
	for name, c := range map[string]struct {
		fault   func(*standIn)
		outcome link.Outcome
		words   string
		applied int
	}{
		"nothing is lost":     {func(*standIn) {}, link.Succeeded, "moved", 1},
		"the return is lost":  {func(m *standIn) { m.mute = only(opApply) }, link.Succeeded, "moved", 1},
		"the minion has left": {func(m *standIn) { m.mute, m.deaf, m.sends = only(opApply), only(opOutcome), true }, link.Succeeded, "moved", 1},
		"left without a word": {func(m *standIn) { m.deaf = only(opOutcome) }, link.Unverified, "not sent again", 1},
		"the order is lost":   {func(m *standIn) { m.deaf = only(opApply) }, link.Refused, "withdrawn", 0},
	} {
		inSite(t, 1, func(t *testing.T, s *site, minions []link.Minion) {
			m := s.minions["web00"]
			c.fault(m)
			result := minions[0].Apply(t.Context(), minions[0].Plan(t.Context(), failover), confirmed, nil)
			orders := s.published(opApply)
			if result.Outcome != c.outcome || !strings.Contains(result.Message, c.words) || len(orders) != 1 {
				t.Fatalf("%s: %d orders: %+v", name, len(orders), result)
			}
			if s.runOn(t.Context(), m, orders[0]); m.timesApplied() != c.applied {
				t.Errorf("%s: applied %d times once the order came again", name, m.applied)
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
		if s.runOn(t.Context(), m, s.published(opApply)[0]); m.timesApplied() != 0 {
			t.Error("the thawed minion acted")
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
				if result := minion.Apply(ctx, minion.Plan(ctx, failover), confirmed, nil); result.Message != result.ID+" moved" {
					t.Errorf("%+v", result)
				}
			})
		}
		if batch.Wait(); len(s.published(opApply)) != 1 {
			t.Errorf("%d jobs", len(s.published(opApply)))
		}
	})
}

func TestOneMinionCannotReportForAnother(t *testing.T) {
	inSite(t, 1, func(t *testing.T, s *site, minions []link.Minion) {
		s.minions["web00"].deaf = only(opOutcome)
		time.AfterFunc(10*time.Second, func() {
			word, _ := pack(reply{Token: s.published(opApply)[0].Orders[0].Token, Result: &link.Result{Outcome: link.Succeeded}})
			s.inbox.deliver("other", word)
		})
		if result := minions[0].Apply(t.Context(), minions[0].Plan(t.Context(), failover), confirmed, nil); result.Outcome != link.Unverified {
			t.Errorf("%+v", result)
		}
	})
}

func TestNoJobWithoutConsentOrWhenReadOnly(t *testing.T) {
	inSite(t, 1, func(t *testing.T, s *site, minions []link.Minion) {
		plan := minions[0].Plan(t.Context(), failover)
		unasked := minions[0].Apply(t.Context(), plan, link.Consent{}, nil)
		s.options.ReadOnly = true
		if readOnly := minions[0].Apply(t.Context(), plan, confirmed, nil); unasked.Outcome != link.Refused || readOnly.Outcome != link.Refused || len(s.published(opApply)) != 0 {
			t.Errorf("%+v, %+v", unasked, readOnly)
		}
	})
}

func TestATokenIsNoPath(t *testing.T) {
	if _, err := receiptOf(t.TempDir(), "../"+rand.Text()); err == nil {
		t.Error("it was taken")
	}
}

func TestOnlyTheJobsOwnDaemonSaysWhereSaltCallIs(t *testing.T) {
	seen := link.Observation{Process: process.Minion{Daemon: &process.Process{PID: 7, Programs: []string{"/opt/salt/salt-minion"}}}}
	own, threaded, stranger := assign(seen, []int{9, 7, 1}), assign(seen, []int{7, 1}), assign(seen, []int{9, 8, 1})
	if own.Programs == nil || own.Job != 9 || threaded.Programs == nil || threaded.Job != 0 || stranger.Programs != nil {
		t.Errorf("%+v, %+v, %+v", own, threaded, stranger)
	}
}
