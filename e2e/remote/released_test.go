//go:build linux

package remote

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"saltlink/backend/link"
	"saltlink/e2e/lab"
	"saltlink/e2e/terminal"
)

// pairing is a build at the operator's end and another on the minion. In turn they move a minion away and back.
type pairing struct {
	name, near, far string
	action          link.Action
	// from and to are places in the list of masters.
	from, to int
}

func (r *rig) pairings() []pairing {
	released := lab.Released(r.t)
	return []pairing{
		{"the released build calls this one", released, r.binary, link.Failover, 0, 1},
		{"this build calls the released one", r.binary, released, link.Failback, 1, 0},
	}
}

// as runs the near build with only these flags, until the step ends.
func (r *rig) as(p pairing, flags ...string) {
	binary, before := r.binary, r.flags
	r.binary, r.flags = p.near, flags
	r.t.Cleanup(func() { r.binary, r.flags = binary, before })
}

// lookAndPlan wants a check and a dry run to show the minion on the master from, with a way to the master to.
func (r *rig) lookAndPlan(p pairing, from, to string) {
	r.t.Helper()
	if s := r.json(0, "check").Minions[0]; s.ID != "web01" || !slices.Equal(s.AttachedTo, []string{from}) {
		r.t.Fatalf("%+v", s)
	}
	if plan := r.json(0, string(p.action), "--dry-run").Plans[0]; plan.From != from || plan.To != to {
		r.t.Fatalf("%+v", plan)
	}
}

// wantMoveOnRecord reads the history, of which the move is the last action.
func (r *rig) wantMoveOnRecord(p pairing, to string, flags ...string) {
	r.t.Helper()
	last := lastAction(r.json(0, append(flags, "history")...)).Result
	if last == nil || last.Outcome != link.Succeeded || last.Action != p.action || last.To != to {
		r.t.Errorf("the history ends with %+v", last)
	}
}

func TestReleasedBuildOverSSH(t *testing.T) {
	t.Parallel()
	s := newStandIns(t, 1)
	for _, p := range s.pairings() {
		s.step(t, p.name, func(t *testing.T) {
			dist, cache := t.TempDir(), s.path("home/root/.cache/saltlink")
			s.run("install", "-D", p.far, filepath.Join(dist, "saltlink_linux_"+runtime.GOARCH, "saltlink"))
			s.must(os.RemoveAll(cache))
			s.as(p, slices.Concat(s.flags, []string{"-H", "web", "--dist", dist})...)
			from, to := s.Masters[p.from], s.Masters[p.to]

			s.lookAndPlan(p, from.Name, to.Name)
			s.run("sh", "-c", `cmp "$0" "$1"/saltlink-*`, p.far, cache)
			watch := terminal.Start(t, s.command("watch"), 200, 40)
			watch.Wait(" is ok")
			s.want(s.saltlink(0, string(p.action), "--yes").Stdout, "SUCCEEDED")
			s.wantAllOn(p.to)
			watch.Wait(from.Name + " -> " + to.Name)
			s.wantMoveOnRecord(p, to.Name)
		})
	}
}

// releasedBuildThroughSalt runs on the master that the minion is on. Both pairings together leave it where it was.
func (r *rig) releasedBuildThroughSalt(t *testing.T, l *lab.Lab, p pairing) {
	minion, from, to := l.Minion, l.Masters[p.from], l.Masters[p.to]
	farIsNew := p.far == r.binary
	r.as(p, "--via-salt", minion.ID, "--via-program", p.far, "--salt", l.Program("salt"),
		"--state-dir", minion.StateDir, "-c", from.ConfigDir)

	r.lookAndPlan(p, from.Name, to.Name)
	watch := terminal.Start(t, r.command("watch", "--via-every", "3s"), 200, 40)
	watch.Wait(" is ok")
	if farIsNew { // A released minion sends no events.
		minion.Saltlink("restart")
		watch.Wait("restart by", "refused")
	}
	if watch.Type(terminal.CtrlC); watch.Exit() != 0 {
		t.Errorf("the watch ended badly:\n%s", watch.Screen())
	}
	if !farIsNew { // A released master sends no refusals.
		r.saltlink(1, "reconnect")
		lab.Eventually(t, "the minion has recorded the refusal", func() bool {
			return strings.Contains(minion.Saltlink("history").Stdout, "reconnect by root, through Salt")
		})
	}
	r.want(r.saltlink(0, string(p.action), "--yes").Stdout, "SUCCEEDED")
	to.WaitPing(minion)
	r.wantMoveOnRecord(p, to.Name, "-c", to.ConfigDir)
}
