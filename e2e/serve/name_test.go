//go:build linux && matrix

package serve

import (
	"testing"
	"time"

	"saltlink/backend/link"
	"saltlink/e2e/lab"
)

func TestGuardFollowsANameWhoseOldAddressIsDead(t *testing.T) {
	setups := []lab.Setup{lab.OldZeroMQ, lts + "-zeromq"}
	lab.OnSetups(t, setups[:1], setups, func(t *testing.T, spec lab.Spec) {
		spec.Masters = lab.Masters(3)
		l := startTwins(t, spec, lab.MinionSpec{Mode: lab.Single})
		l.limit = 30 * time.Second // The claim does not cover this fault, and Go keeps the hosts file for 5 s.
		l.Step(t, "silent", func(t *testing.T) {
			fault := func() { l.SetName(l.first.Name, l.standby.Address); l.first.Drop() }
			l.wantRescue(t, fault, link.Reconnect, l.standby, "now resolves to "+l.standby.Address)
		})
		l.Step(t, "refusing", func(t *testing.T) {
			// After its first reconnect this release runs an alive check, and would follow the name by itself.
			l.guarded.Reset(lab.MinionSpec{Mode: lab.Single})
			s := l.guard(t)
			l.SetName(l.first.Name, l.Masters[2].Address)
			l.standby.Kill()
			s.await("a result", isResult)
			l.Masters[2].WaitPing(l.guarded)
			s.stop()
			wantOneAction(t, l.guarded, link.Reconnect, "now resolves to "+l.Masters[2].Address)
		})
	})
}
