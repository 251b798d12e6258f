//go:build linux

package serve

import (
	"os"
	"strings"
	"testing"
	"time"

	"saltlink/backend/link"
	"saltlink/e2e/lab"
)

// rescueTime is the claim: how soon after a fault a job comes back.
const rescueTime = 15 * time.Second

// twins is a lab of two like minions on hosts of their own. Only the first is guarded; the second shows Salt alone.
type twins struct {
	*lab.Lab
	guarded, alone *lab.Minion
	first, standby *lab.Master
}

func startTwins(t *testing.T, spec lab.Spec, twin lab.MinionSpec) twins {
	t.Helper()
	twin.OwnHost = true
	spec.Minions = []lab.MinionSpec{twin, twin}
	l := lab.Start(t, spec)
	return twins{l, l.Minions[0], l.Minions[1], l.Masters[0], l.Masters[1]}
}

// guard starts a guard with the default settings, the unit's restrictions and no past, which would hold it in a cool-down.
func (l twins) guard(t *testing.T) *service {
	t.Helper()
	must(t, os.RemoveAll(l.guarded.StateDir))
	s := launch(t, confined(t, l.guarded, "--json", "--guard"))
	s.await("that it guards", func(e entry) bool { return e.Msg == "guard ready" })
	return s
}

func TestGuardHealsWhatSaltDoesNot(t *testing.T) {
	onSetups(t, lab.Pick([]string{lab.Newest + "/zeromq"}, everySetup), func(t *testing.T, spec lab.Spec) {
		l := startTwins(t, spec, lab.MinionSpec{Options: lab.Options{"master_alive_interval": 5}})
		step(t, l.Lab, "frozen master", func(t *testing.T) {
			l.wantRescue(t, l.first.Freeze, link.Failover, l.standby, "in a row unanswered")
			l.mend(t, l.first.Thaw)
		})
		step(t, l.Lab, "dropped packets", func(t *testing.T) {
			l.wantRescue(t, l.first.Drop, link.Failover, l.standby, "connecting times out")
			l.mend(t, l.first.Undrop)
		})
		step(t, l.Lab, "address change", func(t *testing.T) {
			change := func() { l.guarded.Host.ChangeAddress(); l.alone.Host.ChangeAddress() }
			l.wantRescue(t, change, link.Reconnect, l.first, "which this host no longer has")
		})
	})
}

// wantRescue makes a fault that hits both twins. The guarded one must take jobs from the master again, and the other stay deaf.
func (l twins) wantRescue(t *testing.T, fault func(), action link.Action, master *lab.Master, evidence string) {
	t.Helper()
	s := l.guard(t)
	pid, starts, startsAlone := l.guarded.Pid(), master.Starts(l.guarded), l.alone.Starts()
	began := time.Now()
	fault()
	lab.Eventually(t, "the guarded minion makes a new link", func() bool { return master.Starts(l.guarded) > starts })
	master.WaitPing(l.guarded)
	took := time.Since(began)
	t.Logf("a job came back after %.1f s", took.Seconds())
	if lab.Matrix() && took > rescueTime {
		t.Errorf("that is more than %v", rescueTime)
	}

	lab.Throughout(t, lab.Pick(0, rescueTime-took), "Salt alone makes no new link", func() bool { return l.alone.Starts() == startsAlone })
	if master.Ping(l.alone, 2*time.Second) {
		t.Error("the minion without a guard is not deaf")
	}
	s.await("a result", isResult)
	s.stop()
	wantOneAction(t, l.guarded, action, evidence)
	if l.guarded.Pid() != pid {
		t.Error("the minion was restarted")
	}
}

// mend ends a fault, and has both twins back on the first master.
func (l twins) mend(t *testing.T, undo func()) {
	t.Helper()
	undo()
	lab.Eventually(t, "the guarded minion fails back", func() bool { return l.guarded.Saltlink("failback", "--yes").Code == 0 })
	l.first.WaitPing(l.guarded)
}

// wantOneAction passes over refusals, which a busy machine may cause on the way.
func wantOneAction(t *testing.T, minion *lab.Minion, action link.Action, evidence string) {
	t.Helper()
	var applied []link.Record
	for _, record := range decisions(t, minion) {
		if record.Result == nil || record.Result.Outcome != link.Refused {
			applied = append(applied, record)
		}
	}
	if len(applied) != 1 || applied[0].Result == nil {
		t.Fatalf("want one finished action of the guard in the history, got %+v", applied)
	}
	if got := applied[0]; got.Result.Action != action || got.Result.Outcome != link.Succeeded || !strings.Contains(strings.Join(got.Consent.Evidence, " "), evidence) {
		t.Errorf("want a %s that succeeded, with %q in its evidence; got %+v and %q", action, evidence, *got.Result, got.Consent.Evidence)
	}
}

func TestGuardFailsBackOverTCP(t *testing.T) {
	onSetups(t, lab.Pick([]string{lab.Newest + "/tcp"}, []string{lts + "/tcp", "3008.4/tcp"}), func(t *testing.T, spec lab.Spec) {
		spec.Masters = []lab.MasterSpec{{Stopped: true}, {}}
		// The short time-out only gets the twins past the stopped master sooner.
		l := startTwins(t, spec, lab.MinionSpec{Options: lab.Options{"master_failback": true, "master_failback_interval": 2, "master_alive_interval": 2, "auth_timeout": 2, "auth_tries": 1}})
		s := l.guard(t)
		began := time.Now()
		l.first.Start()
		s.await("a failback", func(e entry) bool { return isResult(e) && e.Outcome == "succeeded" })
		l.first.WaitPing(l.guarded)
		t.Logf("back on the first master %.0f s after its start", time.Since(began).Seconds())
		if l.first.Starts(l.alone) > 0 {
			t.Error("Salt failed back by itself")
		}
		s.stop()
		wantOneAction(t, l.guarded, link.Failback, "never fail back by itself")
	})
}

func TestGuardFollowsANameWhoseOldAddressIsDead(t *testing.T) {
	onSetups(t, lab.Pick(nil, []string{lts + "/zeromq"}), func(t *testing.T, spec lab.Spec) {
		spec.Masters = lab.Masters(3)
		l := startTwins(t, spec, lab.MinionSpec{Mode: lab.Single})
		step(t, l.Lab, "silent", func(t *testing.T) {
			move := func() { l.SetName(l.first.Name, l.standby.Address); l.first.Drop() }
			l.wantRescue(t, move, link.Reconnect, l.standby, "now leads to "+l.standby.Address)
		})
		step(t, l.Lab, "refusing", func(t *testing.T) {
			// After its first reconnect this release runs an alive check, and would follow the name by itself.
			l.guarded.Reset(lab.MinionSpec{Mode: lab.Single})
			s := l.guard(t)
			l.SetName(l.first.Name, l.Masters[2].Address)
			l.standby.Kill()
			s.await("a result", isResult)
			l.Masters[2].WaitPing(l.guarded)
			s.stop()
			wantOneAction(t, l.guarded, link.Reconnect, "now leads to "+l.Masters[2].Address)
		})
	})
}
