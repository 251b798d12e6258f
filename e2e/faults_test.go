//go:build linux

package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"saltlink/e2e/lab"
)

func TestMasterWhosePacketsAreDropped(t *testing.T) {
	lab.OnEverySetup(t, lab.OldZeroMQ, func(t *testing.T, spec lab.Spec) {
		wantRescueFrom(t, spec, (*lab.Master).Drop, "master-unreachable")
	})
}

func TestFrozenMaster(t *testing.T) {
	lab.OnEverySetup(t, lab.NewZeroMQ, func(t *testing.T, spec lab.Spec) {
		wantRescueFrom(t, spec, (*lab.Master).Freeze, "master-unresponsive")
	})
}

// wantRescueFrom silences the current master in a way that Salt's alive check misses, and fails over by hand.
func wantRescueFrom(t *testing.T, spec lab.Spec, silence func(*lab.Master), code string) {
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
	deepCheck(t, minion).wantCause(t, code, "warning").wantMaster(t, silent)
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

func TestKilledMasterHangsAMinionOnWS(t *testing.T) {
	lab.OnSetup(t, lab.NewWS, func(t *testing.T, spec lab.Spec) {
		l := startWith(t, spec, lab.MinionSpec{Options: lab.Options{"master_alive_interval": 1}})
		minion, first := l.Minion, l.Masters[0]
		minion.RunAsService()
		first.Kill()
		// In its first minute a silent daemon may only be starting, so no check calls it hung.
		lab.Throughout(t, time.Minute, "it does not fail over", func() bool { return l.Masters[1].Starts(minion) == 0 })
		deepCheck(t, minion).wantCause(t, "minion-unresponsive", "critical").wantWords(t, "over ws", "restart")

		first.Start()
		wantDeaf(t, first, minion)
		act(t, minion, "restart", "--yes", "--accept", "restart").want(t, "succeeded")
		first.WaitPing(minion)
	})
}

func TestPendingKey(t *testing.T) {
	lab.OnEverySetup(t, lab.OldZeroMQ, func(t *testing.T, spec lab.Spec) {
		waiting := lab.MinionSpec{NoWait: true, Options: lab.Options{"acceptance_wait_time": 2}}
		l := startWith(t, spec, waiting, lab.MasterSpec{Key: lab.Unknown}, lab.MasterSpec{})
		minion, master := l.Minion, l.Masters[0]
		minion.WaitLog("has cached the public key")
		wantDeaf(t, l.Masters[1], minion)

		check(t, minion).wantCause(t, "key-pending", "critical")
		v := deepCheck(t, minion).wantAttached(t)
		v.wantCause(t, "key-pending", "critical").wantMaster(t, master).wantWords(t, "salt-key", minion.ID)
		wantField(t, v, "key", v.master(t, master).Key, "pending")
		act(t, minion, "failover", "--yes").want(t, "refused")

		// The error stays in the log, but a good connection has followed it.
		master.SetKey(minion, lab.Accepted)
		master.WaitPing(minion)
		check(t, minion).wantHealthy(t, master)
	})
}

func TestRejectedKey(t *testing.T) {
	lab.OnEverySetup(t, lab.NewZeroMQ, func(t *testing.T, spec lab.Spec) {
		l := startWith(t, spec, lab.MinionSpec{NoWait: true}, lab.MasterSpec{Key: lab.Rejected}, lab.MasterSpec{})
		minion, master := l.Minion, l.Masters[0]
		minion.WaitExit()

		check(t, minion, "-c", minion.ConfigDir).wantCause(t, "key-rejected", "critical")
		v := deepCheck(t, minion)
		v.wantCause(t, "key-rejected", "critical").wantMaster(t, master)
		wantField(t, v, "key", v.master(t, master).Key, "rejected")

		master.SetKey(minion, lab.Accepted)
		minion.Start()
		master.WaitPing(minion)
		check(t, minion).wantHealthy(t, master)
	})
}

func TestNextMasterHasAnotherKeyPair(t *testing.T) {
	lab.OnSetups(t, []lab.Setup{lab.NewZeroMQ}, lab.OutlivingAMaster, func(t *testing.T, spec lab.Spec) {
		eager := lab.MinionSpec{Options: lab.Options{"master_alive_interval": 2}}
		l := startWith(t, spec, eager, lab.MasterSpec{}, lab.MasterSpec{ForeignKey: true})
		minion, foreign := l.Minion, l.Masters[1]
		keys := readTree(t, filepath.Join(minion.ConfigDir, "pki"))
		l.Masters[0].Kill()
		minion.WaitLog("master key has changed")
		wantDeaf(t, foreign, minion)

		check(t, minion, "-c", minion.ConfigDir).wantStatus(t, "critical").wantFinding(t, "master-key-mismatch")
		found := deepCheck(t, minion).wantStatus(t, "critical").wantAttached(t).wantFinding(t, "master-key-mismatch")
		found.wantMaster(t, foreign).wantWords(t, fingerprint(t, l, l.Masters[0]), fingerprint(t, l, foreign))
		act(t, minion, "fix", "master-key-mismatch", "--yes", "-c", minion.ConfigDir).want(t, "refused")
		wantTree(t, filepath.Join(minion.ConfigDir, "pki"), keys)
	})
}

// fingerprint is what `salt-key -F` shows for the master's own key.
func fingerprint(t *testing.T, l *lab.Lab, master *lab.Master) string {
	t.Helper()
	const program = "import sys, salt.utils.crypt; print(salt.utils.crypt.pem_finger(sys.argv[1], sum_type='sha256'))"
	return strings.TrimSpace(master.Host.Run(l.Python(), "-W", "ignore", "-c", program,
		filepath.Join(master.ConfigDir, "pki/master/master.pub")))
}

func TestSigningAtOneEndOnly(t *testing.T) {
	lab.OnEverySetup(t, lab.OldZeroMQ, func(t *testing.T, spec lab.Spec) {
		l := startWith(t, spec, lab.MinionSpec{Mode: lab.Single, Signing: true}, lab.MasterSpec{Signing: true})
		minion, master := l.Minion, l.Masters[0]
		l.Step(t, "both ends", func(t *testing.T) { deepCheck(t, minion).wantHealthy(t, master) })
		wantMismatch := func(t *testing.T, complaint string) {
			minion.WaitLog(complaint)
			wantDeaf(t, master, minion)
			check(t, minion, "-c", minion.ConfigDir).wantCause(t, "signing-mismatch", "critical")
			deepCheck(t, minion).wantCause(t, "signing-mismatch", "critical")
		}
		l.Step(t, "master only", func(t *testing.T) {
			minion.Reset(lab.MinionSpec{Mode: lab.Single, NoWait: true})
			wantMismatch(t, "signature verification is not enabled on the minion")
		})
		l.Step(t, "minion only", func(t *testing.T) {
			master.Reset(lab.MasterSpec{})
			minion.Reset(lab.MinionSpec{Mode: lab.Single, NoWait: true, Signing: true})
			wantMismatch(t, "did not send its public-key signature")
		})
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
		deepCheck(t, minion).wantAttached(t).wantCause(t, "transport-mismatch", "critical").wantMaster(t,
			master).wantWords(t, spec.Transport)
	})
}
