//go:build linux

// Package e2e drives the built saltlink against real Salt. The truth about a link is whether a job comes back.
package e2e

import (
	"strings"
	"testing"
	"time"

	"saltlink/e2e/lab"
)

func TestMain(m *testing.M) { lab.Main(m) }

// startWith starts a lab of one minion.
func startWith(t *testing.T, spec lab.Spec, minion lab.MinionSpec, masters ...lab.MasterSpec) *lab.Lab {
	t.Helper()
	spec.Minions, spec.Masters = []lab.MinionSpec{minion}, masters
	return lab.Start(t, spec)
}

// leavingTheDead is a minion that soon leaves a killed master. Only 3006 needs its alive check for that.
func leavingTheDead(spec lab.Spec) lab.MinionSpec {
	if !strings.HasPrefix(spec.Release, "3006.") {
		return lab.MinionSpec{}
	}
	return lab.MinionSpec{Options: lab.Options{"master_alive_interval": 3}}
}

// wantDeaf shows real Salt failing: a job from the master does not come back.
func wantDeaf(t *testing.T, master *lab.Master, minion *lab.Minion) {
	t.Helper()
	if master.Ping(minion, 3*time.Second) {
		t.Fatalf("the fault did not take: %s still answers %s", minion.ID, master.ID)
	}
}

// wantUndisturbed fails unless the minion stays where it is, with no start event, while act runs.
func wantUndisturbed(t *testing.T, master *lab.Master, minion *lab.Minion, act func()) {
	t.Helper()
	starts, pid := minion.Starts(), minion.Pid()
	act()
	master.WaitPing(minion)
	if minion.Starts() != starts || minion.Pid() != pid {
		t.Errorf("the minion was disturbed: %d start events, pid %d to %d", minion.Starts()-starts, pid, minion.Pid())
	}
}
