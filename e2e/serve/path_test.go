//go:build linux

package serve

import (
	"testing"

	"saltlink/backend/link"
	"saltlink/e2e/lab"
)

func TestGuardRepairsTheJobPath(t *testing.T) {
	setups := append([]lab.Setup{"3007.16-zeromq", "3007.16-tcp"}, everySetup...)
	lab.OnSetups(t, []lab.Setup{lab.NewZeroMQ}, setups, func(t *testing.T, spec lab.Spec) {
		l := startTwins(t, spec, lab.MinionSpec{})
		forget := func() { l.guarded.Forget(4505); l.alone.Forget(4505) }
		l.Step(t, "dropped link", func(t *testing.T) {
			l.wantRescue(t, forget, link.Reconnect, l.first, "dropped on the network")
		})
		l.Step(t, "stalled publisher", func(t *testing.T) {
			l.wantRescue(t, func() { l.first.StallPublisher() }, link.Failover, l.standby, "publishes no jobs")
		})
	})
}
