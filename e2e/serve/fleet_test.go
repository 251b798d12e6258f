//go:build linux && soak

package serve

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"saltlink/e2e/lab"
	"saltlink/internal/list"
	"saltlink/probes/master"
)

const (
	// signInVariable holds a master's address and a minion's key directory in the process that authenticates.
	signInVariable    = "SALTLINK_TEST_SIGN_INS"
	signIns, atOnce   = 1000, 20
	fleetMovesASecond = 10
)

// TestWhatAFleetOfMovesAsksOfAStandby measures how many authentications a master with Salt's five workers does in a
// second, and what a whole move costs it. The pace of the guard must fit one core.
func TestWhatAFleetOfMovesAsksOfAStandby(t *testing.T) {
	if orders := strings.Fields(os.Getenv(signInVariable)); len(orders) > 0 {
		signInOften(t, orders)
		return
	}
	lab.OnSetups(t, lab.EveryZeroMQ[:1], lab.EveryZeroMQ, func(t *testing.T, spec lab.Spec) {
		spec.Masters = []lab.MasterSpec{{}, {Options: lab.Options{"worker_threads": nil}}}
		l := lab.Start(t, spec)
		standby := l.Masters[1]
		pids := lab.Family(standby.Pid())
		cmd := l.Minion.Host.Command(os.Args[0], "-test.run", "^TestWhatAFleetOfMovesAsksOfAStandby$")
		cmd.Env = append(os.Environ(), signInVariable+"="+standby.Address+" "+spec.Release+" "+
			filepath.Join(l.Minion.Root, "etc/salt/pki/minion"))
		before, run := lab.CPUTime(pids...), l.Finish(cmd)
		if run.Code != 0 {
			t.Fatal(run)
		}
		t.Logf("%.0f authentications a second, at %v each", signIns/run.Took.Seconds(),
			(lab.CPUTime(pids...)-before)/signIns)

		const moves = 10
		var used time.Duration
		for range moves {
			before = lab.CPUTime(pids...)
			if run := l.Minion.Saltlink("failover", "--yes"); run.Code != 0 {
				t.Fatal(run)
			}
			standby.AwaitLull()
			used += lab.CPUTime(pids...) - before
			move(t, l.Minion, "failback", l.Masters[0])
		}
		if t.Logf("a move costs it %v", used/moves); used/moves*fleetMovesASecond > time.Second {
			t.Errorf("%d moves a second take more than a core", fleetMovesASecond)
		}
	})
}

func signInOften(t *testing.T, orders []string) {
	id := master.Identity{ID: "web01", SaltVersion: orders[1], PKIDir: orders[2]}
	list.MapAtOnce(atOnce, make([]struct{}, signIns), func(struct{}) bool {
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		defer cancel()
		if r := master.Rehearse(ctx, master.Target{Host: orders[0]}, id); !r.WouldConnect() {
			t.Errorf("%+v", r)
		}
		return true
	})
}
