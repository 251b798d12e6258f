//go:build linux

package serve

import (
	"fmt"
	"testing"
	"time"

	"saltlink/backend/link"
	"saltlink/e2e/lab"
	"saltlink/internal/list"
)

// TestTheGuardIsNeverWorseThanNone has both twins take a job every 2 s. No fault waits for a lull.
func TestTheGuardIsNeverWorseThanNone(t *testing.T) {
	lab.OnSetups(t, []lab.Setup{lab.OldZeroMQ}, lab.EveryZeroMQ, func(t *testing.T, spec lab.Spec) {
		l := startTwins(t, spec, lab.MinionSpec{Options: lab.Options{"master_alive_interval": 10}})
		s := l.guard(t)
		// The length of a fault is what is tested, so it is not a wait for a condition.
		pause := func(seconds int, begin, end func()) func() {
			return func() { begin(); time.Sleep(time.Duration(seconds) * time.Second); end() }
		}
		freeze, thaw := l.first.Daemon.Freeze, l.first.Thaw
		for _, seconds := range lab.Pick([]int{10}, []int{3, 6, 9, 10, 10}) {
			l.compare(t, fmt.Sprintf("frozen for %d s", seconds), pause(seconds, freeze, thaw))
		}
		if lab.Matrix() {
			var heal func()
			cut := func(masters string) func() {
				return func() { heal = l.cutOff(masters) }
			}
			l.compare(t, "cut off for 10 s", pause(10, cut(l.first.Address), func() { heal() }))
			l.compare(t, "publisher stopped for 10 s", pause(10, func() { heal = l.first.StallPublisher() },
				func() { heal() }))
			l.compare(t, "all frozen for 25 s", pause(25, func() { freeze(); l.standby.Daemon.Freeze() },
				pause(3, l.standby.Thaw, thaw)))
			l.compare(t, "all cut off for 25 s", pause(25, cut(l.first.Address+", "+l.standby.Address),
				func() { heal() }))
			l.compare(t, "5% loss", pause(45, func() {
				one, other := l.guarded.LosePackets(5), l.alone.Host.Filter("numgen random mod 100 < 5 drop")
				heal = func() { one(); other() }
			}, func() { heal() }))
			l.Step(t, "all killed and started", l.restartMasters)
		}
		s.stop()
		for _, record := range decisions(t, l.guarded) {
			if record.Result == nil || record.Result.Outcome != link.Refused {
				t.Errorf("the guard acted: %+v", record)
			}
		}
	})
}

// cutOff drops all packets between both twins and the addresses.
func (l twins) cutOff(addresses string) (undo func()) {
	undos := []func(){l.MasterHost.Filter("ip daddr { " + addresses + " } meta l4proto tcp drop")}
	for _, twin := range l.Minions {
		undos = append(undos, twin.Host.Filter("ip saddr { "+addresses+" } meta l4proto tcp drop"))
	}
	return func() {
		for _, undo := range undos {
			undo()
		}
	}
}

// compare runs the fault under a long job and a stream of short ones, which goes on until a guard would have acted.
func (l twins) compare(t *testing.T, name string, fault func()) {
	l.Step(t, name, func(t *testing.T) {
		starts, stop := l.guarded.Starts(), l.KeepBusy(2*time.Second)
		long, err := l.first.Publish("*", "test.sleep", "12")
		must(t, err)
		fault()
		lab.Throughout(t, 5*time.Second, "the guarded minion stays",
			func() bool { return l.guarded.Starts() == starts })
		jobs := append(stop(), long)
		returned := func(minion *lab.Minion) int {
			return len(list.Where(jobs, func(job lab.Job) bool { return job.Returned(minion) }))
		}
		l.first.WaitPing(l.alone)
		l.first.WaitPing(l.guarded)
		lab.Eventually(t, "the guarded minion has returned as many jobs", func() bool {
			return returned(l.guarded) >= returned(l.alone)
		})
		t.Logf("the guarded minion returned %d jobs, and its twin %d", returned(l.guarded), returned(l.alone))
	})
}

// restartMasters has Salt's own failover decide where and when each twin lands, so the counts are chance.
// The guard must keep out of it.
func (l twins) restartMasters(t *testing.T) {
	l.first.Kill()
	l.standby.Kill()
	l.standby.Start()
	l.first.Start()
	for _, twin := range l.Minions {
		lab.Eventually(t, twin.ID+" answers a master", func() bool {
			return l.first.Ping(twin, 2*time.Second) || l.standby.Ping(twin, 2*time.Second)
		})
	}
}
