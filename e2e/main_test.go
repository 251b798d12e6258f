//go:build linux

// Package e2e drives the built saltlink against real Salt. The truth about a link is whether a job comes back.
package e2e

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"saltlink/e2e/lab"
)

func TestMain(m *testing.M) {
	flag.Parse()
	if !testing.Short() {
		// Building now keeps the compiler from starving the first labs. Each test that needs the binary reports a failure.
		_, _ = lab.Build()
	}
	os.Exit(m.Run())
}

// setup is a release and a transport, as "3008.4/zeromq".
type setup string

const (
	oldZeroMQ setup = lab.Oldest + "/zeromq"
	oldTCP    setup = lab.Oldest + "/tcp"
	newZeroMQ setup = lab.Newest + "/zeromq"
	newTCP    setup = lab.Newest + "/tcp"
	newWS     setup = lab.Newest + "/ws"
)

var (
	everyZeroMQ = []setup{oldZeroMQ, "3006.29/zeromq", "3007.16/zeromq", newZeroMQ}
	everyTCP    = []setup{oldTCP, "3006.29/tcp", "3007.16/tcp", newTCP}
	everySetup  = slices.Concat(everyZeroMQ, everyTCP, []setup{newWS})
)

// onSetups runs a scenario on the quick setups under `make test`, and on all the others too under `make test-matrix`.
func onSetups(t *testing.T, quick, all []setup, scenario func(t *testing.T, spec lab.Spec)) {
	t.Parallel()
	for _, s := range lab.Pick(quick, all) {
		release, transport, _ := strings.Cut(string(s), "/")
		t.Run(release+"-"+transport, func(t *testing.T) {
			t.Parallel()
			scenario(t, lab.Spec{Release: release, Transport: transport})
		})
	}
}

// onEverySetup is onSetups for a scenario that holds on every release and transport.
func onEverySetup(t *testing.T, quick setup, scenario func(t *testing.T, spec lab.Spec)) {
	onSetups(t, []setup{quick}, everySetup, scenario)
}

// startWith starts a lab of one minion.
func startWith(t *testing.T, spec lab.Spec, minion lab.MinionSpec, masters ...lab.MasterSpec) *lab.Lab {
	t.Helper()
	spec.Minions, spec.Masters = []lab.MinionSpec{minion}, masters
	return lab.Start(t, spec)
}

// step runs one of several scenarios that share a lab in turn.
func step(t *testing.T, l *lab.Lab, name string, scenario func(t *testing.T)) {
	t.Helper()
	t.Run(name, func(t *testing.T) {
		l.Use(t)
		scenario(t)
	})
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
