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

func TestRejectedKey(t *testing.T) {
	lab.OnEverySetup(t, lab.NewZeroMQ, func(t *testing.T, spec lab.Spec) {
		spec.Masters = []lab.MasterSpec{{Key: lab.Rejected}}
		spec.Minions = []lab.MinionSpec{
			{NoWait: true}, {OwnHost: true, Stopped: true, Options: lab.Options{"id": "web01"}},
		}
		l := lab.Start(t, spec)
		minion, clone, master := l.Minion, l.Minions[1], l.Masters[0]
		l.Step(t, "rejected", func(t *testing.T) {
			minion.WaitExit()
			check(t, minion, "-c", minion.ConfigDir).wantCause(t, "key-rejected", "critical")
			v := deepCheck(t, minion)
			found := v.wantCause(t, "key-rejected", "critical").wantMaster(t, master)
			wantField(t, v, "key", v.master(t, master).Key, "rejected")

			found.wantFingerprintIn(t, found.paste(t, l, master.Daemon, "salt-key -f"), "Rejected Keys")
			found.paste(t, l, master.Daemon, "salt-key .*-a ")
			minion.Start()
			master.WaitPing(minion)
			check(t, minion).wantHealthy(t, master)
		})
		l.Step(t, "another host has the id", func(t *testing.T) {
			clone.Start()
			clone.WaitExit()
			found := deepCheck(t, clone).wantCause(t, "key-rejected", "critical")
			var output string
			for _, command := range found.quoted(t, "^salt") {
				output += shell(l, master.Daemon, command+" || true")
			}
			if v := deepCheck(t, minion); v.has("key-rejected") {
				t.Fatalf("the advice for the clone has locked out the healthy host: %v", v.run)
			}
			master.WaitPing(minion)
			found.wantFingerprintIn(t, output, "Denied Keys")
			wantWords(t, output, minion.Host.IPv4)
		})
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

func TestSigningAtOneEndOnly(t *testing.T) {
	lab.OnEverySetup(t, lab.OldZeroMQ, func(t *testing.T, spec lab.Spec) {
		l := startWith(t, spec, lab.MinionSpec{Mode: lab.Single, Signing: true}, lab.MasterSpec{Signing: true})
		minion, master := l.Minion, l.Masters[0]
		l.Step(t, "both ends", func(t *testing.T) { deepCheck(t, minion).wantHealthy(t, master) })
		mismatch := func(t *testing.T, complaint string) finding {
			minion.WaitLog(complaint)
			wantDeaf(t, master, minion)
			check(t, minion, "-c", minion.ConfigDir).wantCause(t, "signing-mismatch", "critical")
			return deepCheck(t, minion).wantCause(t, "signing-mismatch", "critical")
		}
		follow := func(t *testing.T, found finding) {
			found.setOptions(t, minion)
			minion.Start()
			master.WaitPing(minion)
		}
		l.Step(t, "master only", func(t *testing.T) {
			minion.Reset(lab.MinionSpec{Mode: lab.Single, NoWait: true})
			found := mismatch(t, "signature verification is not enabled on the minion")
			found.wantFingerprintIn(t, found.paste(t, l, master.Daemon, "salt-key"), "Local Keys")
			pki := filepath.Join(minion.ConfigDir, "pki/minion")
			found.wantWords(t, "master_sign.pub", pki)
			minion.Host.Run("cp", filepath.Join(master.ConfigDir, "pki/master/master_sign.pub"), pki)
			follow(t, found)
		})
		l.Step(t, "minion only", func(t *testing.T) {
			master.Reset(lab.MasterSpec{})
			minion.Reset(lab.MinionSpec{Mode: lab.Single, NoWait: true, Signing: true})
			follow(t, mismatch(t, "did not send its public-key signature"))
		})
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
