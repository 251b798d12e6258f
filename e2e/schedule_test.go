//go:build linux && matrix

package e2e

import (
	"testing"
	"time"

	"saltlink/e2e/lab"
)

func TestAScheduleThatIsSwitchedOff(t *testing.T) {
	setups := []lab.Setup{lab.OldZeroMQ, "3006.29-zeromq"}
	lab.OnSetups(t, setups[:1], setups, func(t *testing.T, spec lab.Spec) {
		l := startWith(t, spec, leavingTheDead(spec))
		minion, first, standby := l.Minion, l.Masters[0], l.Masters[1]
		call(t, first, minion, "schedule.disable_job", "__master_alive_"+first.Name)
		check(t, minion).wantCause(t, "alive-check-off", "warning").paste(t, l, minion.Daemon, "schedule.enable_job")
		check(t, minion).wantHealthy(t, first)

		call(t, first, minion, "schedule.disable")
		found := check(t, minion).wantCause(t, "alive-check-off", "warning")

		first.Kill()
		lab.Throughout(t, 10*time.Second, "Salt does not fail over", func() bool { return standby.Starts(minion) == 0 })
		first.Start()
		first.WaitPing(minion)
		found.paste(t, l, minion.Daemon, "schedule.enable")
		check(t, minion).wantHealthy(t, first)
		first.Kill()
		standby.WaitPing(minion)
	})
}

func TestAPillarRefreshThatEndsFailback(t *testing.T) {
	setups := []lab.Setup{lab.NewZeroMQ, "3007.16-zeromq"}
	lab.OnSetups(t, setups[:1], setups, func(t *testing.T, spec lab.Spec) {
		l := startWith(t, spec, lab.MinionSpec{Options: lab.Options{"master_failback": true,
			"master_failback_interval": 2, "auth_timeout": 2}})
		minion, first, standby := l.Minion, l.Masters[0], l.Masters[1]
		call(t, first, minion, "saltutil.refresh_pillar", "wait=True")
		first.Kill()
		standby.WaitPing(minion)
		check(t, minion).wantNo(t, "failback-inactive").wantNo(t, "alive-check-off")

		call(t, standby, minion, "saltutil.refresh_pillar", "wait=True")
		// A job that was already waiting for the first master could still bring the minion back.
		lab.Eventually(t, "no job runs", func() bool { return call(t, standby, minion, "saltutil.running") == "[]" })
		starts := first.Starts(minion)
		first.Start()
		lab.Throughout(t, 10*time.Second, "Salt does not fail back", func() bool {
			return first.Starts(minion) == starts
		})
		check(t, minion).wantCause(t, "failback-inactive", "warning").wantWords(t, "pillar", "saltlink failback")

		wantMove(t, minion, standby, first, "failback")
		check(t, minion).wantHealthy(t, first)
	})
}
