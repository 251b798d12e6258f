//go:build linux

package remote

import (
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"saltlink/backend/link"
	"saltlink/e2e/lab"
	"saltlink/e2e/terminal"
)

func TestRealSalt(t *testing.T) {
	lab.OnEveryRelease(t, lab.OldZeroMQ, realSalt)
}

// realSalt has the operator on the masters' host, and an sshd with no saltlink on the minion's.
func realSalt(t *testing.T, spec lab.Spec) {
	r := newRig(t)
	l := lab.Start(t, spec)
	minion, m1, m2 := l.Minion, l.Masters[0], l.Masters[1]
	r.client, r.flags = l.MasterHost.Command, append(r.flags, "--state-dir", minion.StateDir)
	r.sshd("web", minion.Host.Command, minion.Host.IPv4+":22", "")
	r.sshd("inner", minion.Host.Command, "127.0.0.1:2222", "")
	r.alias("hidden", "127.0.0.1:2222", "ProxyJump guest@web")
	r.alias("dead", minion.Host.IPv4+":23")
	step := func(name string, scenario func(t *testing.T)) {
		r.step(t, name, func(t *testing.T) {
			l.Use(t)
			scenario(t)
		})
	}

	for _, way := range [][]string{{"-H", "web"}, {"-H", "ops@web", "--sudo"}, {"-H", "ops@hidden", "--sudo"}} {
		step(way[1], func(t *testing.T) {
			if s := r.json(0, append(way, "check")...).Minions[0]; s.Host != way[1] || s.ID != minion.ID ||
				!slices.Equal(s.AttachedTo, []string{m1.Name}) {
				t.Fatalf("%+v", s)
			}
			r.saltlink(0, append(way, "failover", "--yes")...)
			m2.WaitPing(minion)
			r.saltlink(0, append(way, "failback", "--yes")...)
			m1.WaitPing(minion)
			last := lastAction(r.json(0, append(way, "history")...))
			if last.Result == nil || last.Result.To != m1.Name || !strings.Contains(last.Who, "over ssh from") ||
				strings.Contains(last.Who, "ops as root") != (len(way) > 2) {
				t.Errorf("the record is %+v", last)
			}
		})
	}

	for _, p := range r.pairings() {
		step("through Salt, "+p.name, func(t *testing.T) { r.releasedBuildThroughSalt(t, l, p) })
	}

	step("through Salt, a read-only wrapper holds", func(*testing.T) {
		r.write("wrapper", "#!/bin/sh\nexec "+r.binary+` --read-only "$@"`)
		r.must(os.Chmod(r.path("wrapper"), 0o755))
		via := []string{"--via-salt", minion.ID, "--via-program", r.path("wrapper"), "--salt", l.Program("salt")}
		r.want(r.saltlink(1, append(via, "-c", m1.ConfigDir, "failover", "--yes")...).Stdout, "read-only")
	})

	step("one dead host hides no other", func(t *testing.T) {
		seen := r.json(3, "check", "-H", "dead", "-H", "web").Minions
		if _, found := seen[0].Finding(link.CodeHostUnreachable); !found || seen[1].Status != link.StatusOK {
			t.Errorf("%+v", seen)
		}
	})

	step("a user without sudo", func(*testing.T) {
		r.want(r.saltlink(3, "check", "-H", "guest@web").Stdout, "needs-privilege", "Add --sudo")
	})

	step("killed mid-view", func(t *testing.T) {
		cmd := r.command("-H", "ops@hidden", "--sudo")
		screen := terminal.Start(t, cmd, 120, 30)
		screen.Wait(minion.ID, "connected", "live")
		r.signalSSH(cmd, syscall.SIGKILL)
		screen.Wait("stale", "Cannot look at ops@hidden", "m1")
		screen.WaitGone("stale")
		screen.Type("f")
		screen.Wait("[ Fail over ]")
		screen.Type(terminal.Right + terminal.Enter)
		screen.Wait("SUCCEEDED")
		m2.WaitPing(minion)
		screen.Type(terminal.Enter + "3")
		screen.Wait("operator")
		screen.Type("q")
		if code := screen.Exit(); code != 0 {
			t.Errorf("exit %d", code)
		}
		r.waitFarSidesGone()
	})

	step("killed mid-action", func(t *testing.T) {
		starts := minion.Starts()
		if result := r.json(3, append(r.cutAtFirstStep(), "-H", "ops@web", "--sudo", "failback",
			"--yes")...).Results[0]; result.Outcome != link.Unverified {
			t.Errorf("%+v", result)
		}
		r.waitFarSidesGone()
		m1.WaitPing(minion)
		last := lastAction(r.json(0, "-H", "web", "history"))
		if last.Result == nil || last.Result.Outcome != link.Succeeded || last.Result.Action != link.Failback ||
			minion.Starts() != starts+1 {
			t.Errorf("%d start events, and the record %v", minion.Starts()-starts, last.Result)
		}
	})
}

func lastAction(history document) link.Record {
	for _, event := range slices.Backward(history.Events) {
		if event.Record != nil {
			return *event.Record
		}
	}
	return link.Record{}
}
