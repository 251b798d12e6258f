//go:build linux

package e2e

import (
	"cmp"
	"slices"
	"sync"
	"testing"
	"time"

	"saltlink/e2e/lab"
)

// wantMove runs an action that must end with a start event on the target, a job back from it, and the same daemon.
func wantMove(t *testing.T, minion *lab.Minion, from, to *lab.Master, args ...string) {
	t.Helper()
	wantMoved := expectMove(t, minion, from, to, args[0])
	wantMoved(act(t, minion, append(args, "--yes")...))
}

// expectMove is called before the action, and returns wantMove's checks of its outcome.
func expectMove(t *testing.T, minion *lab.Minion, from, to *lab.Master, action string) func(outcome) {
	pid, starts := minion.Pid(), to.Starts(minion)
	return func(result outcome) {
		t.Helper()
		result.want(t, "succeeded")
		if result.ID != minion.ID || result.Action != action || result.From != from.Entry || result.To != to.Entry {
			t.Errorf("want %s of %s from %s to %s: %v", action, minion.ID, from.Entry, to.Entry, result.run)
		}
		check(t, minion).wantAttached(t, to)
		to.WaitPing(minion)
		lab.Eventually(t, to.ID+" has a start event", func() bool { return to.Starts(minion) > starts })
		if minion.Pid() != pid || !minion.Running() {
			t.Fatalf("the daemon's pid went from %d to %d", pid, minion.Pid())
		}
	}
}

// wantRefusal runs an action that must be refused and change nothing.
func wantRefusal(t *testing.T, minion *lab.Minion, current *lab.Master, args ...string) (result outcome) {
	t.Helper()
	wantUndisturbed(t, current, minion, func() { result = act(t, minion, args...).want(t, "refused") })
	return result
}

func TestMovesAmongThreeMasters(t *testing.T) {
	quick := []lab.Setup{lab.OldZeroMQ, lab.NewTCP, lab.NewWS}
	lab.OnSetups(t, quick, lab.EverySetup, func(t *testing.T, spec lab.Spec) {
		l := startWith(t, spec, lab.MinionSpec{}, lab.Masters(3)...)
		minion, m1, m2, m3 := l.Minion, l.Masters[0], l.Masters[1], l.Masters[2]
		check(t, minion).wantHealthy(t, m1)

		wantMove(t, minion, m1, m2, "failover")
		wantMove(t, minion, m2, m3, "failover", "--to", m3.Entry)
		wantMove(t, minion, m3, m1, "failback")

		wantRefusal(t, minion, m1, "failover", "--to", m3.Entry, "--yes").wantRisk(t, "via-other-masters")
		wantMove(t, minion, m1, m3, "failover", "--to", m3.Entry, "--accept", "via-other-masters")
		wantMove(t, minion, m3, m1, "failover")
		wantMove(t, minion, m1, m2, "failover")
		wantMove(t, minion, m2, m1, "failback")
		check(t, minion).wantHealthy(t, m1)
	})
}

func TestManySwitchesInARow(t *testing.T) {
	lab.OnSetups(t, []lab.Setup{lab.NewZeroMQ}, []lab.Setup{lab.OldZeroMQ, lab.NewZeroMQ, lab.NewTCP},
		func(t *testing.T, spec lab.Spec) {
			// The alive jobs of earlier masters run all the time, and one that looks during a switch would undo it.
			l := startWith(t, spec, lab.MinionSpec{Options: lab.Options{"master_alive_interval": 2}}, lab.Masters(3)...)
			for n := range lab.Pick(6, 200) {
				wantMove(t, l.Minion, l.Masters[n%3], l.Masters[(n+1)%3], "failover")
			}
			check(t, l.Minion).wantNo(t, "flapping")
		})
}

// spoilStandby makes the next master unsafe in one way after another, and leaves it dead.
func spoilStandby(t *testing.T, l *lab.Lab) {
	minion, current, next := l.Minion, l.Masters[0], l.Masters[1]
	for _, c := range []struct {
		name    string
		arrange func()
		finding string
	}{
		{"pending key", func() { next.SetKey(minion, lab.Pending) }, "key-pending"},
		{"rejected key", func() { next.SetKey(minion, lab.Rejected) }, "key-rejected"},
		{"foreign master key", func() { next.Reset(lab.MasterSpec{ForeignKey: true}) }, "master-key-mismatch"},
		{"signing master", func() { next.Reset(lab.MasterSpec{Signing: true}) }, "signing-mismatch"},
		{"frozen master", func() { next.Reset(lab.MasterSpec{}); next.Freeze() }, "master-unresponsive"},
		{"dead master", next.Kill, "master-unreachable"},
	} {
		l.Step(t, c.name, func(t *testing.T) {
			c.arrange()
			deepCheck(t, minion).wantAttached(t, current).wantCause(t, c.finding, "warning").wantMaster(t, next)
			// No risk that can be accepted covers a master that is known to be unsafe.
			refusal := wantRefusal(t, minion, current, "failover", "--yes", "--accept", "via-other-masters")
			wantWords(t, refusal.Message, next.Name)
		})
	}
}

func TestFailoverLooksBeyondADeadMaster(t *testing.T) {
	lab.OnSetups(t, []lab.Setup{lab.NewZeroMQ}, slices.Concat(lab.EveryZeroMQ, []lab.Setup{lab.OldTCP, "3006.29-tcp"}),
		func(t *testing.T, spec lab.Spec) {
			l := startWith(t, spec, lab.MinionSpec{}, lab.MasterSpec{}, lab.MasterSpec{Stopped: true},
				lab.MasterSpec{Key: lab.Rejected})
			minion, m1, m3 := l.Minion, l.Masters[0], l.Masters[2]
			wantWords(t, wantRefusal(t, minion, m1, "failover", "--yes").Message, m3.Name)
			m3.SetKey(minion, lab.Accepted)
			wantMove(t, minion, m1, m3, "failover")
		})
}

func TestFailoverPastADeadMasterIsRefusedWhereSaltWouldStayThere(t *testing.T) {
	lab.OnSetups(t, []lab.Setup{lab.NewTCP}, []lab.Setup{"3007.16-tcp", lab.NewTCP, lab.NewWS},
		func(t *testing.T, spec lab.Spec) {
			l := startWith(t, spec, lab.MinionSpec{}, lab.MasterSpec{}, lab.MasterSpec{Stopped: true}, lab.MasterSpec{})
			minion, m1 := l.Minion, l.Masters[0]
			wantWords(t, wantRefusal(t, minion, m1, "failover", "--yes", "--accept", "unverified-target").Message,
				l.Masters[1].Name, "over "+spec.Transport)

			starts := minion.Starts()
			if err := probeBus(t, minion.ConfigDir, spec.Release).Disconnect(probeContext(t, lab.Patience),
				m1.Name); err != nil {
				t.Fatal(err)
			}
			lab.Throughout(t, lab.Pick(3*time.Second, time.Minute), "Salt, sent that way, is stranded", func() bool {
				return minion.Starts() == starts
			})
			wantDeaf(t, m1, minion)
		})
}

func TestActionsThatMakeNoSenseAreRefused(t *testing.T) {
	t.Parallel()
	l := lab.Start(t, lab.Spec{})
	minion, m1 := l.Minion, l.Masters[0]
	for name, args := range map[string][]string{
		"no terminal and no --yes": {"failover"},
		"read-only":                {"failover", "--yes", "--read-only"},
		"read-only reconnect":      {"reconnect", "--yes", "--read-only"},
		"already there":            {"failover", "--yes", "--to", m1.Entry},
		"already on the first":     {"failback", "--yes"},
		"no such master":           {"failover", "--yes", "--to", "m9.example.com"},
	} {
		l.Step(t, name, func(t *testing.T) { wantRefusal(t, minion, m1, args...) })
	}
	l.Step(t, "an ordinary user is told what sudo would add", func(t *testing.T) { wantSudoAdvice(t, l) })
	l.Step(t, "dry run", func(t *testing.T) {
		wantUndisturbed(t, m1, minion, func() {
			run := minion.Saltlink("failover", "--dry-run", "--yes")
			wantWords(t, run.Stdout+run.Stderr, m1.Name, l.Masters[1].Name, "start event")
		})
	})
	for _, mode := range []lab.Mode{lab.Single, lab.ActiveActive} {
		l.Step(t, string(mode), func(t *testing.T) {
			minion.Reset(lab.MinionSpec{Mode: mode})
			wantWords(t, wantRefusal(t, minion, m1, "failover", "--yes").Message, "failover")
		})
	}
}

func TestFailoverWithRandomOrderSaysWhereItLanded(t *testing.T) {
	lab.OnEverySetup(t, lab.NewZeroMQ, func(t *testing.T, spec lab.Spec) {
		l := startWith(t, spec, lab.MinionSpec{Options: lab.Options{"random_master": true}}, lab.Masters(3)...)
		minion := l.Minion
		from := minion.WaitAttached()
		target := l.Masters[(slices.Index(l.Masters, from)+1)%3]
		wantRefusal(t, minion, from, "failover", "--yes", "--to", target.Entry).wantRisk(t, "random-order")

		result := act(t, minion, "failover", "--yes", "--to", target.Entry, "--accept", "random-order", "--accept",
			"via-other-masters")
		landed := minion.WaitAttached()
		want := cmp.Or(map[*lab.Master]string{target: "succeeded", from: "failed"}[landed], "elsewhere")
		if result.Outcome != want || result.To != landed.Entry {
			t.Errorf("the minion answers %s: %v", landed.Entry, result.run)
		}
	})
}

func TestTwoActionsAtOnceDoNotInterleave(t *testing.T) {
	t.Parallel()
	l := startWith(t, lab.Spec{}, lab.MinionSpec{}, lab.Masters(3)...)
	minion, target := l.Minion, l.Masters[1]
	starts := minion.Starts()
	l.Binary()

	// Each has a state directory of its own, as two users would.
	runs := make([]lab.Result, 2)
	var both sync.WaitGroup
	for i := range runs {
		cmd := minion.Command("failover", "--yes", "--json", "--to", target.Entry, "--state-dir", t.TempDir())
		both.Go(func() { runs[i] = l.Finish(cmd) })
	}
	both.Wait()

	outcomes := []string{onlyOutcome(t, runs[0]).Outcome, onlyOutcome(t, runs[1]).Outcome}
	slices.Sort(outcomes)
	target.WaitPing(minion)
	lab.Eventually(t, "the start event arrives", func() bool { return minion.Starts() > starts })
	if !slices.Equal(outcomes, []string{"refused", "succeeded"}) || minion.Starts() != starts+1 {
		t.Errorf("want one move and one refusal, got %d start events:\n%v\n%v", minion.Starts()-starts, runs[0],
			runs[1])
	}
}
