//go:build linux

// Package e2e drives the built saltlink against real Salt. The truth about a link is whether a job comes back.
package e2e

import (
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

// returning is a minion that will come back to a master, with that alive interval before 3008.
// On 3008 that master's old alive job is still there, and if it runs just as the minion returns, Salt drops the new link.
func returning(spec lab.Spec, interval int) lab.MinionSpec {
	if spec.Release == lab.Newest {
		interval = 3600
	}
	return lab.MinionSpec{Options: lab.Options{"master_alive_interval": interval}}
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
