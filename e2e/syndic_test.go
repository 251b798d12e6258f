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
		l := startWith(t, spec, lab.MinionSpec{Stopped: true}, above("m1"), above("m2"))
		minion, m1, m2 := l.Minion, l.Masters[0], l.Masters[1]
		syndic := minion.AddSyndic()
		name := filepath.Join(minion.ConfigDir, "syndic")
		// With the minion stopped, only the syndic can send these.
		lab.Eventually(t, "both masters hear of the syndic", func() bool {
			return m1.Events("syndic/web01/start")+m1.Events("salt/syndic/web01/start") > 0 &&
				m2.Events("syndic/web01/start")+m2.Events("salt/syndic/web01/start") > 0
		})
		onlyVerdict(t, minion.Saltlink("check", "--deep", "--json")).wantHealthy(t, m1, m2)
		wantWords(t, onlyOutcome(t, only(minion, name)("reconnect", "--yes", "--json")).want(t, "refused").Message, "syndic")

		syndic.Kill()
		minion.Start()
		minion.WaitAttached()
		syndic.Start()
		lab.Eventually(t, "both are healthy", func() bool { return minion.Saltlink("check").Code == 0 })
		wantKinds(t, minion.Saltlink("check", "--json"), "web01 ok", "syndic web01 ok")
		act(t, minion, "failover", "--yes").want(t, "succeeded")

		m1.Drop()
		onlyVerdict(t, only(minion, name)("check", "--json")).wantCause(t, "master-unreachable", "warning").wantMaster(t, m1)
		m1.Undrop()
		syndic.Kill()
		wantKinds(t, minion.Saltlink("check", "--json"), "web01 ok", "syndic web01 critical")
	})
}
