//go:build linux

package hard

import (
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"saltlink/demo"
	"saltlink/e2e/lab"
)

// calm has no alive check, so that only saltlink moves the minion, and leaves room for a fix of the config.
var calm = demo.Options{"master_alive_interval": 0, "log_level_logfile": nil}

// An action is a command line, and the means to learn the truth about it.
type action struct {
	args []string
	// begin brings about the state before the action, and returns a function that tells whether the action has taken
	// effect since.
	begin func() (tookEffect func() bool)
}

func (r *rig) failover() action {
	return action{[]string{"failover", "--yes"}, func() func() bool {
		from := r.master()
		return func() bool {
			r.run("check") // Its question passes through the minion's loop after any event that was sent.
			return r.master() != from
		}
	}}
}

// fix is a fix, or its undoing, after which Salt's files must be exactly as before it or exactly as after a whole one.
func (r *rig) fix(code string, undo bool) action {
	forth, back := []string{"fix", code, "--yes"}, []string{"fix", code, "--yes", "--undo"}
	files := func() map[string]string { return saltFiles(r.configDir, filepath.Dir(r.minion.WinStatus)) }
	before := files()
	r.want(r.act(forth...), 0)
	after := files()
	r.want(r.act(back...), 0)
	if undo {
		forth, back, before, after = back, forth, after, before
	}
	return action{forth, func() func() bool {
		if !maps.Equal(files(), before) {
			r.want(r.act(back...), 0)
		}
		return func() bool {
			now := files()
			if !maps.Equal(now, before) && !maps.Equal(now, after) {
				r.Fatalf("Salt's files are half way: %q", now)
			}
			return maps.Equal(now, after)
		}
	}}
}

// recorded returns the outcome of the last action in the history: "absent" if there is none, and "open" if it has no
// end.
func (r *rig) recorded() string {
	var history struct {
		Notes  []string
		Events []struct {
			Action *struct {
				Plan   struct{ Request struct{ Action string } }
				Result *struct{ Outcome string }
			}
		}
	}
	r.decode(r.run("history", "--json"), &history)
	if slices.ContainsFunc(history.Notes, func(note string) bool { return strings.Contains(note, "cut short") }) {
		r.want(r.run("reconnect"), 1) // It is refused, and its record mends the store.
		r.decode(r.run("history", "--json"), &history)
	}
	for _, event := range slices.Backward(history.Events) {
		switch a := event.Action; {
		case a == nil || a.Plan.Request.Action == "reconnect":
		case a.Result == nil:
			return "open"
		default:
			return a.Result.Outcome
		}
	}
	return "absent"
}

// interruptEachStep runs the action once for each of its steps, with the signal at that step.
func (r *rig) interruptEachStep(a action) {
	// Under `make test`, SIGHUP, which saltlink handles in one place, comes at every fifth step only.
	for signal, stride := range map[syscall.Signal]int{syscall.SIGKILL: 1, syscall.SIGHUP: lab.Pick(5, 1)} {
		outcomes := map[string]int{}
		// The last run is the one that the signal no longer reaches, unless it was short only because it was refused.
		for step, refusals, whole := 1, 0, false; !whole && refusals < tries; {
			tookEffect := a.begin()
			r.stateDir = filepath.Join(r.TempDir(), "state")
			end, reached := signalAtStep(r.T, r.command(a.args...), step, signal)
			effect, record := tookEffect(), r.recorded()
			truthful := map[string]bool{"absent": !effect, "refused": !effect, "succeeded": effect,
				"open": signal == syscall.SIGKILL}[record]
			if !truthful || (end.Exited() && (end.ExitStatus() == 0) != effect) ||
				(signal == syscall.SIGHUP && !end.Exited()) {
				r.Errorf("%v, %v at step %d: took effect: %v; the record is %s; exit %d", a.args, signal, step, effect,
					record, end.ExitStatus())
			}
			outcomes[record]++
			switch {
			case reached:
				step += stride
			case record == "refused":
				refusals++
			default:
				whole = true
			}
		}
		r.Logf("%v, %v: %v", a.args, signal, outcomes)
		if outcomes["succeeded"] == 0 || (signal == syscall.SIGKILL && outcomes["open"] == 0) {
			r.Errorf("%v, %v: the steps did not cover the action", a.args, signal)
		}
	}
}

func TestSignalAtEachStepOfAFailover(t *testing.T) {
	isolated(t, func() {
		r := onStandIns(t, calm)
		r.interruptEachStep(r.failover())
	})
}

func TestSignalAtEachStepOfAFix(t *testing.T) {
	isolated(t, func() {
		r := onStandIns(t, calm)
		for _, undo := range lab.Pick([]bool{false}, []bool{false, true}) {
			r.interruptEachStep(r.fix("log-hides-failovers", undo))
			r.act("fix", "log-hides-failovers", "--yes", "--undo")
			r.interruptEachStep(r.fix("alive-check-wrong-end", undo))
			r.act("fix", "alive-check-wrong-end", "--yes", "--undo")
		}
	})
}

func TestSignalAtEachStepOfARestart(t *testing.T) {
	isolated(t, func() {
		r := onStandIns(t, calm)
		r.interruptEachStep(r.restart())
	})
}

func TestClosedPipe(t *testing.T) {
	isolated(t, func() {
		r := onStandIns(t, calm)
		reader, closed, err := os.Pipe()
		must(t, err)
		reader.Close()
		intoClosed := func(args ...string) lab.Result {
			cmd := r.command(args...)
			cmd.Stdout, cmd.Stderr = closed, closed
			return r.finish(cmd)
		}
		for _, a := range []action{r.failover(), r.fix("log-hides-failovers", false), r.restart()} {
			tookEffect := a.begin()
			r.stateDir = filepath.Join(t.TempDir(), "state")
			if run := unrefused(func() lab.Result { return intoClosed(a.args...) }); run.Code != 0 || !tookEffect() ||
				r.recorded() != "succeeded" {
				t.Errorf("the record is %s: %v", r.recorded(), run)
			}
		}
		for _, command := range []string{"config", "history"} {
			r.want(intoClosed(command), 0)
		}
		r.minion.Kill()
		r.want(intoClosed("check"), 2)
	})
}

// fillDisk puts a directory's files on a small disk of their own, and leaves that no room. It returns a function that
// makes room.
func fillDisk(t *testing.T, dir string) (free func()) {
	shell(t, `mkdir -p "$1"; cp -a "$1/." "$2"; mount -t tmpfs -o size=1m,mode=700 full "$1"; cp -a "$2/." "$1"`, dir,
		t.TempDir())
	t.Cleanup(func() { must(t, syscall.Unmount(dir, syscall.MNT_DETACH)) })
	filler := filepath.Join(dir, ".filler")
	if os.WriteFile(filler, bytes.Repeat([]byte("x"), 2<<20), 0o600) == nil {
		t.Fatal("the disk is not full")
	}
	return func() { must(t, os.Remove(filler)) }
}

func TestFullDisk(t *testing.T) {
	isolated(t, func() {
		r := onStandIns(t, calm)
		for dir, a := range map[string]action{
			r.configDir:                      r.fix("log-hides-failovers", false),
			filepath.Dir(r.minion.WinStatus): r.fix("alive-check-wrong-end", false),
		} {
			tookEffect, free := a.begin(), fillDisk(t, dir)
			r.stateDir = filepath.Join(t.TempDir(), "state")
			r.want(r.act(a.args...), 2, "no space left", "as they were")
			if tookEffect() || r.recorded() != "failed" {
				t.Errorf("%v: the record is %s", a.args, r.recorded())
			}
			free()
			r.want(r.act(a.args...), 0)
			r.want(r.act(append(a.args, "--undo")...), 0)
		}

		move := r.failover()
		r.stateDir = filepath.Join(t.TempDir(), "state")
		tookEffect, free := move.begin(), fillDisk(t, r.stateDir)
		r.want(r.act(move.args...), 0, "not in the history", "disk is full")
		lab.Eventually(t, "check only warns, of the missing alive check", func() bool {
			return r.run("check").Code == 1
		})
		report := filepath.Join(r.stateDir, "report.tar.gz")
		r.want(r.run("report", "-o", report), 2, "no space left")
		if _, err := os.Stat(report); err == nil || !tookEffect() {
			t.Errorf("half a report is left, or the minion did not move: %v", err)
		}
		restart := r.restart()
		restarted := restart.begin()
		if r.wantRefusal(restart.args, "evidence could not be saved"); restarted() {
			t.Error("the minion was restarted with no report kept")
		}
		free()
		if r.want(r.act(move.args...), 0); r.recorded() != "succeeded" {
			t.Errorf("with room again, the record is %s", r.recorded())
		}
	})
}
