//go:build linux

package e2e

import (
	"testing"
	"time"

	"saltlink/e2e/lab"
)

func TestFailbackAndHold(t *testing.T) {
	lab.OnSetups(t, []lab.Setup{lab.NewZeroMQ}, append(lab.EveryZeroMQ[:4:4], lab.NewWS),
		func(t *testing.T, spec lab.Spec) {
			eager := lab.MinionSpec{Options: lab.Options{"master_failback": true, "master_failback_interval": 2}}
			l := startWith(t, spec, eager)
			minion, m1, m2 := l.Minion, l.Masters[0], l.Masters[1]
			stays := func(t *testing.T, span time.Duration) {
				t.Helper()
				starts := m1.Starts(minion)
				lab.Throughout(t, span, "the minion stays", func() bool { return m1.Starts(minion) == starts })
				m2.WaitPing(minion)
			}
			l.Step(t, "without a hold Salt goes back", func(t *testing.T) {
				wantRefusal(t, minion, m1, "failover", "--yes").wantRisk(t, "will-fail-back")
				starts := m1.Starts(minion)
				act(t, minion, "failover", "--yes", "--accept", "will-fail-back").want(t, "succeeded")
				lab.Eventually(t, "Salt fails back", func() bool { return m1.Starts(minion) > starts })
				m1.WaitPing(minion)
			})
			l.Step(t, "until a failback", func(t *testing.T) {
				wantMove(t, minion, m1, m2, "failover", "--hold")
				stays(t, 4*time.Second)
				check(t, minion).wantHealthy(t, m2).wantFinding(t, "held").wantWords(t, "root", m2.Name, "restart")
				if lab.Matrix() {
					wantMove(t, minion, m2, m2, "reconnect", "--accept", "via-other-masters")
					stays(t, 25*time.Second) // That outlasts the job which keeps Salt's from starting.
				}
				wantMove(t, minion, m2, m1, "failback")
				check(t, minion).wantHealthy(t, m1).wantNo(t, "held")
			})
			if lab.Matrix() {
				l.Step(t, "for a time", func(t *testing.T) {
					act(t, minion, "failover", "--hold", "35s", "--yes").want(t, "succeeded")
					stays(t, 28*time.Second)
					m1.WaitPing(minion)
					check(t, minion).wantHealthy(t, m1).wantNo(t, "held")
				})
				l.Step(t, "until a restart", func(t *testing.T) {
					wantMove(t, minion, m1, m2, "failover", "--hold")
					minion.Kill()
					minion.Start()
					m1.WaitPing(minion)
					check(t, minion).wantHealthy(t, m1).wantNo(t, "held")
				})
			}
			l.Step(t, "the way back is a target too", func(t *testing.T) { wantNoWayBackToAPendingKey(t, l) })
		})
}

func wantNoWayBackToAPendingKey(t *testing.T, l *lab.Lab) {
	minion, m1, m2 := l.Minion, l.Masters[0], l.Masters[1]
	m1.SetKey(minion, lab.Pending)
	refusal := act(t, minion, "failover", "--yes", "--accept", "will-fail-back").want(t, "refused")
	wantWords(t, refusal.Message, m1.Name, "pending", "--hold")
	// The rehearsal's round trip has made these releases authenticate again.
	if l.Spec.Release == lab.Newest || l.Spec.Release == "3006.29" {
		minion.WaitLog("has cached the public key")
		check(t, minion).wantCause(t, "key-pending", "critical").wantMaster(t, m1)
	}
	act(t, minion, "failover", "--yes", "--hold").want(t, "succeeded")
	m2.WaitPing(minion)
	if v := check(t, minion).wantAttached(t, m2); v.Status == "critical" {
		t.Errorf("jobs come back: %v", v.run)
	}
}
