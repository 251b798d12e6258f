//go:build linux

package e2e

import (
	"os"
	"slices"
	"testing"
	"time"

	"saltlink/e2e/lab"
)

func TestMasterWhosePacketsAreDropped(t *testing.T) {
	lab.OnEverySetup(t, lab.OldZeroMQ, func(t *testing.T, spec lab.Spec) {
		wantRescueFrom(t, spec, (*lab.Master).Drop, "master-unreachable", "master-unreachable")
	})
}

func TestFrozenMaster(t *testing.T) {
	lab.OnEverySetup(t, lab.NewZeroMQ, func(t *testing.T, spec lab.Spec) {
		if spec.Transport != "tcp" {
			wantRescueFrom(t, spec, (*lab.Master).Freeze, "master-unresponsive", "master-unresponsive")
			return
		}
		// A few minions fill the queue of the request port. Only a master in use is asked at its publish port too.
		wantRescueFrom(t, spec, func(m *lab.Master) { m.Freeze(); m.FillRequestPort() },
			"master-unresponsive", "master-unreachable")
	})
}

// wantRescueFrom silences the current master in a way that Salt's alive check misses, and fails over by hand.
func wantRescueFrom(t *testing.T, spec lab.Spec, silence func(*lab.Master), code, asStandby string) {
	t.Helper()
	l := startWith(t, spec, lab.MinionSpec{Options: lab.Options{"master_alive_interval": 2}})
	minion, silent, standby := l.Minion, l.Masters[0], l.Masters[1]
	silence(silent)
	wantDeaf(t, silent, minion)
	if standby.Starts(minion) > 0 {
		t.Fatal("Salt failed over by itself")
	}

	v := deepCheck(t, minion)
	v.wantCause(t, code, "critical").wantMaster(t, silent)
	wantField(t, v, "answers", v.master(t, silent).Answers, false)
	wantField(t, v, "remote_end", v.master(t, silent).AliveCheck.RemoteEnd, true)

	wantMove(t, minion, silent, standby, "failover")
	deepCheck(t, minion).wantCause(t, asStandby, "warning").wantMaster(t, silent)
}

func freezeMinion(t *testing.T, l *lab.Lab) {
	minion, master := l.Minion, l.Masters[0]
	wantUndisturbed(t, master, minion, func() {
		minion.Freeze()
		wantDeaf(t, master, minion)
		deepCheck(t, minion).wantCause(t, "minion-unresponsive", "critical")
		act(t, minion, "failover", "--yes").want(t, "refused")
		minion.Thaw()
	})
	check(t, minion).wantHealthy(t, master)
}

func TestKilledMaster(t *testing.T) {
	lab.OnSetups(t, []lab.Setup{lab.NewZeroMQ}, lab.OutlivingAMaster, func(t *testing.T, spec lab.Spec) {
		l := startWith(t, spec, leavingTheDead(spec))
		minion, dead, standby := l.Minion, l.Masters[0], l.Masters[1]
		dead.Kill()
		standby.WaitPing(minion)
		deepCheck(t, minion).wantAttached(t, standby).wantCause(t, "master-unreachable", "warning").wantMaster(t, dead)
		wantRefusal(t, minion, standby, "failback", "--yes")

		dead.Start()
		deepCheck(t, minion).wantHealthy(t, standby)
		wantMove(t, minion, standby, dead, "failback")
	})
}

func removeFiles(t *testing.T, paths ...string) {
	t.Helper()
	for _, path := range paths {
		if err := os.Remove(path); err != nil {
			t.Fatal(err)
		}
	}
}

func TestNameThatDoesNotResolve(t *testing.T) {
	lab.OnEverySetup(t, lab.NewTCP, func(t *testing.T, spec lab.Spec) {
		l := startWith(t, spec, lab.MinionSpec{Mode: lab.Single, Stopped: true, Options: lab.Options{"retry_dns": 2}},
			lab.MasterSpec{})
		minion, master := l.Minion, l.Masters[0]
		l.SetName(master.Name, "")
		minion.Start()
		minion.WaitLog("not found or not responsive")
		deepCheck(t, minion).wantAttached(t).wantCause(t, "dns-failure", "critical").wantMaster(t, master)

		l.SetName(master.Name, master.Address)
		master.WaitPing(minion)
		deepCheck(t, minion).wantHealthy(t, master)
	})
}

func TestNameThatLeadsElsewhere(t *testing.T) {
	// Later releases follow the name by themselves once the old master is dead.
	stuck := []lab.Setup{lab.OldZeroMQ, "3006.29-zeromq"}
	lab.OnEverySetup(t, lab.OldZeroMQ, func(t *testing.T, spec lab.Spec) {
		l := startWith(t, spec, lab.MinionSpec{Mode: lab.Single})
		minion, old, successor := l.Minion, l.Masters[0], l.Masters[1]
		l.SetName(old.Name, successor.Address)
		wantDeaf(t, successor, minion)
		deepCheck(t, minion).wantFinding(t, "master-moved").wantMaster(t, old).wantWords(t, old.Address,
			successor.Address)
		if !slices.Contains(stuck, lab.Setup(spec.Release+"-"+spec.Transport)) {
			return
		}

		old.Kill()
		lab.Throughout(t, 3*time.Second, "the minion is stuck", func() bool { return successor.Starts(minion) == 0 })
		deepCheck(t, minion).wantCause(t, "master-moved", "critical").wantMaster(t, old)
	})
}

func TestTransportsThatDiffer(t *testing.T) {
	lab.OnEverySetup(t, lab.OldZeroMQ, func(t *testing.T, spec lab.Spec) {
		other := map[string]string{"zeromq": "tcp", "tcp": "zeromq", "ws": "zeromq"}[spec.Transport]
		minionSpec := lab.MinionSpec{Mode: lab.Single, NoWait: true,
			Options: lab.Options{"transport": other, "log_level_logfile": "info"}}
		l := startWith(t, spec, minionSpec, lab.MasterSpec{})
		minion, master := l.Minion, l.Masters[0]
		minion.WaitLog("Creating minion process manager")
		wantDeaf(t, master, minion)
		found := deepCheck(t, minion).wantAttached(t).wantCause(t, "transport-mismatch", "critical")
		found.wantMaster(t, master).setOptions(t, minion)
		minion.Start()
		master.WaitPing(minion)
	})
}
