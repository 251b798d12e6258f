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

// The claims: how soon a job comes back after a master's fault, and after one that a reconnect ends.
const rescueTime, reconnectTime = 20 * time.Second, 10 * time.Second

// twins is a lab of two like minions on hosts of their own. Only the first is guarded; the second shows Salt alone.
type twins struct {
	*lab.Lab
	guarded, alone *lab.Minion
	first, standby *lab.Master
	// limit is how long a rescue may take in the matrix.
	limit time.Duration
}

func startTwins(t *testing.T, spec lab.Spec, twin lab.MinionSpec) twins {
	t.Helper()
	twin.OwnHost = true
	guarded := twin
	guarded.Service = false // The test itself runs the guard.
	spec.Minions = []lab.MinionSpec{guarded, twin}
	l := lab.Start(t, spec)
	return twins{l, l.Minions[0], l.Minions[1], l.Masters[0], l.Masters[1], rescueTime}
}

// guard starts a guard with the default settings, the unit's restrictions and no past, which would hold it in a
// cool-down.
func (l twins) guard(t *testing.T, flags ...string) *service {
	t.Helper()
	must(t, os.RemoveAll(l.guarded.StateDir))
	s := launch(t, confined(t, l.guarded, append(flags, "--json", "--guard")...))
	s.await("that it guards", func(e entry) bool { return e.Msg == "guard ready" })
	return s
}

// TestServe runs its scenarios in turn in one lab. Under `make test` that is on tcp, where all of them apply.
func TestServe(t *testing.T) {
	setups := append([]lab.Setup{lab.OldZeroMQ, "3007.16-zeromq"}, everySetup...)
	lab.OnSetups(t, []lab.Setup{lab.NewTCP}, setups, func(t *testing.T, spec lab.Spec) {
		tcp, roots := spec.Transport == "tcp", t.TempDir()
		files := lab.MasterSpec{Options: lab.Options{"file_roots": map[string][]string{"base": {roots}},
			"fileserver_list_cache_time": 0}}
		spec.Masters = []lab.MasterSpec{{}, files}
		l := startTwins(t, spec, lab.MinionSpec{Service: tcp, FirstRun: true,
			Options: lab.Options{"master_alive_interval": 5, "master_failback": tcp}})
		l.Step(t, "frozen master", func(t *testing.T) {
			l.wantRescue(t, l.first.Freeze, link.Failover, l.standby, "in a row unanswered")
			l.first.Thaw()
			move(t, l.guarded, "failback", l.first)
		})
		l.Step(t, "dropped packets", func(t *testing.T) {
			l.wantRescue(t, l.first.Drop, link.Failover, l.standby, "connecting times out")
			l.first.Undrop()
			if !tcp {
				move(t, l.guarded, "failback", l.first)
			}
		})
		if tcp {
			l.Step(t, "failback", func(t *testing.T) {
				l.wantFailback(t, func() {
					l.Step(t, "the Salt state", func(t *testing.T) { applyState(t, l.Lab, l.standby, l.alone, roots) })
				})
			})
		}
		l.Step(t, "address change", func(t *testing.T) {
			l.first.WaitPing(l.alone)
			l.limit = reconnectTime
			change := func() { l.guarded.Host.ChangeAddress(); l.alone.Host.ChangeAddress() }
			l.wantRescue(t, change, link.Reconnect, l.first, "which this host no longer has")
		})
		l.alone.Kill()
		if tcp {
			l.Step(t, "record and scrape", func(t *testing.T) { recordAndScrape(t, l.Lab) })
		}
		if lab.Matrix() {
			l.Step(t, "cost", func(t *testing.T) { compareCosts(t, l.Lab) })
			l.Step(t, "stalled workers", func(t *testing.T) { stallWorkers(t, l.Lab) })
		}
	})
}

// wantRescue makes a fault that hits both twins. The guarded one must take jobs from the master again, and the other
// stay deaf.
func (l twins) wantRescue(t *testing.T, fault func(), action link.Action, master *lab.Master, evidence string) {
	t.Helper()
	s := l.guard(t)
	pid, starts, startsAlone := l.guarded.Pid(), master.Starts(l.guarded), l.alone.Starts()
	fault()
	began := time.Now() // A fault first waits for a lull.
	lab.Eventually(t, "the guarded minion makes a new connection",
		func() bool { return master.Starts(l.guarded) > starts })
	master.WaitPing(l.guarded)
	took := time.Since(began)
	t.Logf("a job came back after %.1f s", took.Seconds())
	if lab.Matrix() && took > l.limit {
		t.Errorf("that is more than %v", l.limit)
	}

	lab.Throughout(t, lab.Pick(0, l.limit-took), "Salt alone makes no new connection", func() bool {
		return l.alone.Starts() == startsAlone
	})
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

// move acts as an operator.
func move(t *testing.T, minion *lab.Minion, action string, to *lab.Master) {
	t.Helper()
	lab.Eventually(t, minion.ID+" makes a "+action, func() bool { return minion.Saltlink(action, "--yes").Code == 0 })
	to.WaitPing(minion)
}

// wantFailback begins with the guarded twin on the standby, and fills the wait with other work.
func (l twins) wantFailback(t *testing.T, meanwhile func()) {
	move(t, l.alone, "failover", l.standby)
	starts := l.first.Starts(l.alone)
	s := l.guard(t, "--failback-after", lab.Pick("5s", "30s"))
	meanwhile()
	s.await("a failback", func(e entry) bool { return isResult(e) && e.Outcome == "succeeded" })
	l.first.WaitPing(l.guarded)
	if l.first.Starts(l.alone) > starts {
		t.Error("Salt failed back by itself")
	}
	s.stop()
	wantOneAction(t, l.guarded, link.Failback, "never fail back")
	move(t, l.alone, "failback", l.first)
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
	if got := applied[0]; got.Result.Action != action || got.Result.Outcome != link.Succeeded ||
		!strings.Contains(strings.Join(got.Consent.Evidence, " "), evidence) {
		t.Errorf("want a %s that succeeded, with %q in its evidence; got %+v and %q", action, evidence, *got.Result,
			got.Consent.Evidence)
	}
}
