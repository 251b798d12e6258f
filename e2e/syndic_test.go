//go:build linux && matrix

package e2e

import (
	"path/filepath"
	"testing"

	"saltlink/e2e/lab"
)

func TestASyndicIsShownAndNotMoved(t *testing.T) {
	all := []lab.Setup{lab.OldZeroMQ, "3007.17-zeromq"}
	lab.OnSetups(t, all[:1], all, func(t *testing.T, spec lab.Spec) {
		above := func(id string) lab.MasterSpec {
			return lab.MasterSpec{Options: lab.Options{"order_masters": true, "master_id": id}}
		}
		below := lab.MinionSpec{Mode: lab.Single, Stopped: true, Options: lab.Options{"master": "127.0.0.1"}}
		l := startWith(t, spec, below, above("m1"), above("m2"))
		minion, m1, m2 := l.Minion, l.Masters[0], l.Masters[1]
		minion.Start()
		syndic, name := minion.AddSyndic(), filepath.Join(minion.ConfigDir, "syndic")
		m1.WaitPing(minion)
		m2.WaitPing(minion)
		all := wantKinds(t, minion.Saltlink("check", "--deep", "--json"), "web01 ok", "syndic web01 ok")
		all[1].wantAttached(t, m1, m2)
		refusal := onlyOutcome(t, only(minion, name)("reconnect", "--yes", "--json")).want(t, "refused")
		wantWords(t, refusal.Message, "syndic")
		act(t, minion, "reconnect", "--yes").want(t, "succeeded")

		m1.Drop()
		wantDeaf(t, m1, minion)
		onlyVerdict(t, only(minion, name)("check", "--json")).wantCause(t, "master-unreachable",
			"warning").wantMaster(t, m1)
		m1.Undrop()
		syndic.Kill()
		wantKinds(t, minion.Saltlink("check", "--json"), "web01 ok", "syndic web01 critical")
	})
}
