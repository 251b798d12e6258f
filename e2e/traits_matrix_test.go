//go:build linux && matrix

package e2e

import (
	"testing"

	"saltlink/e2e/lab"
	"saltlink/probes/release"
)

// The scenarios of an exit, of a moved name and of a master on the way show the four traits that this test leaves out.
func TestTheTraitsAgreeWithARunningMinion(t *testing.T) {
	all := append([]lab.Setup{"3007.1-zeromq"}, lab.EverySetup...)
	lab.OnSetups(t, []lab.Setup{lab.NewZeroMQ}, all, func(t *testing.T, spec lab.Spec) {
		l := startWith(t, spec, lab.MinionSpec{Stopped: true}, lab.Masters(3)...)
		for _, step := range []struct {
			name string
			run  func(traitLab, *testing.T)
		}{
			{"the bus", traitLab.bus},
			{"no interval", traitLab.noInterval},
			{"failback", traitLab.failback},
			{"pillar", traitLab.pillar},
			{"a master on the way", traitLab.masterOnTheWay},
			{"a killed master", traitLab.killedMaster},
		} {
			l.Step(t, step.name, func(t *testing.T) {
				step.run(traitLab{l, release.Of(spec.Release, spec.Transport)}, t)
			})
		}
	})
}
