//go:build linux && matrix

package e2e

import (
	"path/filepath"
	"testing"

	"saltlink/e2e/lab"
)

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
