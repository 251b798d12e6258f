//go:build linux

package e2e

import (
	"path/filepath"
	"testing"

	"saltlink/e2e/lab"
)

func TestPendingKey(t *testing.T) {
	lab.OnEverySetup(t, lab.OldZeroMQ, func(t *testing.T, spec lab.Spec) {
		waiting := lab.MinionSpec{NoWait: true, Options: lab.Options{"acceptance_wait_time": 2}}
		l := startWith(t, spec, waiting, lab.MasterSpec{Key: lab.Unknown}, lab.MasterSpec{})
		minion, master := l.Minion, l.Masters[0]
		minion.WaitLog("has cached the public key")
		wantDeaf(t, l.Masters[1], minion)

		check(t, minion).wantCause(t, "key-pending", "critical")
		v := deepCheck(t, minion).wantAttached(t)
		found := v.wantCause(t, "key-pending", "critical").wantMaster(t, master)
		wantField(t, v, "key", v.master(t, master).Key, "pending")
		act(t, minion, "failover", "--yes").want(t, "refused")

		// The error stays in the log, but a good connection has followed it.
		found.wantFingerprintIn(t, found.paste(t, l, master.Daemon, "salt-key -f"), "Unaccepted Keys")
		found.paste(t, l, master.Daemon, "salt-key -a")
		master.WaitPing(minion)
		check(t, minion).wantHealthy(t, master)
	})
}

func TestNextMasterHasAnotherKeyPair(t *testing.T) {
	lab.OnSetups(t, []lab.Setup{lab.NewZeroMQ}, lab.OutlivingAMaster, func(t *testing.T, spec lab.Spec) {
		eager := lab.MinionSpec{Options: lab.Options{"master_alive_interval": 2, "auth_timeout": 2}}
		l := startWith(t, spec, eager, lab.MasterSpec{}, lab.MasterSpec{ForeignKey: true})
		minion, foreign := l.Minion, l.Masters[1]
		keys := readTree(t, filepath.Join(minion.ConfigDir, "pki"))
		l.Masters[0].Kill()
		minion.WaitLog("master key has changed")
		wantDeaf(t, foreign, minion)

		check(t, minion, "-c", minion.ConfigDir).wantStatus(t, "critical").wantFinding(t, "master-key-mismatch")
		found := deepCheck(t, minion).wantStatus(t, "critical").wantAttached(t).wantFinding(t, "master-key-mismatch")
		act(t, minion, "fix", "master-key-mismatch", "--yes", "-c", minion.ConfigDir).want(t, "refused")
		wantTree(t, filepath.Join(minion.ConfigDir, "pki"), keys)

		found.wantMaster(t, foreign)
		found.wantFingerprintIn(t, found.paste(t, l, foreign.Daemon, "salt-key"), "Local Keys")
		found.paste(t, l, minion.Daemon, "^rm ")
		minion.WriteConfig("minion.d/master.conf", "master: ["+foreign.Entry+"]\nmaster_finger: 'aa:bb'\n")
		minion.Kill()
		pinned := deepCheck(t, minion).wantFinding(t, "master-key-mismatch")
		minion.WriteConfig("minion.d/master.conf", "master: ["+foreign.Entry+"]\n")
		pinned.setOptions(t, minion)
		minion.Start()
		foreign.WaitPing(minion)
	})
}

func TestAMinionThatIsTooOldForItsMaster(t *testing.T) {
	newer := []lab.Setup{lab.NewZeroMQ, lab.NewTCP, "3006.29-zeromq", "3006.29-tcp", "3007.16-zeromq"}
	lab.OnSetups(t, newer[:1], newer, func(t *testing.T, spec lab.Spec) {
		lenient := lab.MasterSpec{Options: lab.Options{"minimum_auth_version": 2}}
		l := startWith(t, spec, lab.MinionSpec{Release: lab.Oldest}, lenient, lab.MasterSpec{})
		minion, current, strict := l.Minion, l.Masters[0], l.Masters[1]
		l.Step(t, "as a standby", func(t *testing.T) {
			v := deepCheck(t, minion).wantAttached(t, current)
			wantWords(t, wantRefusal(t, minion, current, "failover", "--yes").Message, strict.Name, "release")
			v.wantCause(t, "version-mismatch", "warning").wantMaster(t, strict)
		})
		l.Step(t, "as its master", func(t *testing.T) {
			wantVersionMismatch(t, l, strict, lab.Oldest, "Sign-in attempt failed")
			check(t, l.Minion, "-c", l.Minion.ConfigDir).wantCause(t, "version-mismatch", "critical")
		})
	})
}

func TestAMinionThatIsTooNewForItsMaster(t *testing.T) {
	lab.OnSetups(t, []lab.Setup{lab.OldZeroMQ}, []lab.Setup{lab.OldZeroMQ, lab.OldTCP, "3007.1-zeromq"},
		func(t *testing.T, spec lab.Spec) {
			l := startWith(t, spec, lab.MinionSpec{Stopped: true}, lab.MasterSpec{})
			for _, release := range lab.Pick([]string{lab.Newest}, []string{"3006.29", "3007.16", lab.Newest}) {
				wantVersionMismatch(t, l, l.Masters[0], release, "KeyError: 'session'")
			}
		})
}

// wantVersionMismatch starts a minion of that release for the master alone, and sees it fail with the complaint.
func wantVersionMismatch(t *testing.T, l *lab.Lab, master *lab.Master, release, complaint string) {
	t.Helper()
	l.Minion.Reset(lab.MinionSpec{Mode: lab.Single, Release: release, NoWait: true,
		Options: lab.Options{"master": master.Entry, "master_tries": 1}})
	l.Minion.WaitLog(complaint)
	wantDeaf(t, master, l.Minion)
	v := deepCheck(t, l.Minion)
	v.wantCause(t, "version-mismatch", "critical").wantMaster(t, master).wantWords(t, "master's release")
	if key := v.master(t, master).Key; key != nil {
		t.Errorf("the key reads as %s", *key)
	}
}
