//go:build linux && matrix

package e2e

import (
	"testing"
	"time"

	"saltlink/e2e/lab"
)

func TestKilledMasterHangsAMinionOnWS(t *testing.T) {
	lab.OnSetup(t, lab.NewWS, func(t *testing.T, spec lab.Spec) {
		l := startWith(t, spec, lab.MinionSpec{Service: true, Options: lab.Options{"master_alive_interval": 1}})
		minion, first := l.Minion, l.Masters[0]
		first.Kill()
		// In its first minute a silent daemon may only be starting, so no check calls it hung.
		lab.Throughout(t, time.Minute, "it does not fail over", func() bool { return l.Masters[1].Starts(minion) == 0 })
		deepCheck(t, minion).wantCause(t, "minion-unresponsive", "critical").wantWords(t, "Over ws", "restart")

		first.Start()
		wantDeaf(t, first, minion)
		act(t, minion, "restart", "--yes", "--accept", "restart").want(t, "succeeded")
		first.WaitPing(minion)
	})
}
