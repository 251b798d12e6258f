//go:build linux

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"saltlink/e2e/lab"
)

func TestCheckDescribesAHealthyMinion(t *testing.T) {
	lab.OnSetups(t, []lab.Setup{lab.OldZeroMQ, lab.NewTCP}, lab.EverySetup, func(t *testing.T, spec lab.Spec) {
		l := lab.Start(t, spec)
		minion, current, standby := l.Minion, l.Masters[0], l.Masters[1]
		wantUndisturbed(t, current, minion, func() {
			signIns := standby.Events("salt/auth")
			v := check(t, minion).wantHealthy(t, current)
			got := []string{v.ID, v.SaltVersion, v.Transport, v.Mode}
			if want := []string{minion.ID, spec.Release, spec.Transport, "failover"}; !slices.Equal(got, want) {
				t.Errorf("want %v: %v", want, v.run)
			}
			alive := v.master(t, current).AliveCheck
			wantField(t, v, "remote_end", alive.RemoteEnd, true)
			wantField(t, v, "local_end", alive.LocalEnd, false)
			if spec.Transport != "tcp" {
				wantField(t, v, "salt", alive.Salt, true)
			}
			if v.master(t, standby).Key != nil || standby.Events("salt/auth") != signIns {
				t.Errorf("a plain check must not rehearse the sign-in: %v", v.run)
			}

			deep := deepCheck(t, minion).wantHealthy(t, current)
			for _, master := range l.Masters {
				wantField(t, deep, "answers", deep.master(t, master).Answers, true)
				wantField(t, deep, "key", deep.master(t, master).Key, "accepted")
			}
			wantWords(t, minion.Saltlink("check").Stdout, minion.ID, current.Name, standby.Name)
			wantWords(t, minion.Saltlink("config").Stdout, "master_type", "failover", "minion:")
		})
	})
}

func TestCheckShowsEveryWayToNameAMaster(t *testing.T) {
	t.Parallel()
	// Salt's own tcp and ws masters cannot listen on one IPv6 address.
	for addressing, setups := range map[lab.Addressing][]lab.Setup{lab.ByIPv4: lab.EverySetup, lab.ByIPv6: lab.EveryZeroMQ, lab.ByPort: lab.EverySetup} {
		t.Run(string(addressing), func(t *testing.T) {
			lab.OnSetups(t, []lab.Setup{lab.NewZeroMQ}, setups, func(t *testing.T, spec lab.Spec) {
				spec.Addressing = addressing
				l := lab.Start(t, spec)
				check(t, l.Minion).wantAttached(t, l.Masters[0]).wantNo(t, "not-connected")

				l.Minion.Reset(lab.MinionSpec{Mode: lab.Single, Options: lab.Options{"master": l.Masters[1].Entry}})
				l.Masters[1].WaitPing(l.Minion)
				wantMode(t, deepCheck(t, l.Minion).wantHealthy(t, l.Masters[1]), lab.Single)

				l.Minion.Reset(lab.MinionSpec{Mode: lab.ActiveActive})
				wantMode(t, deepCheck(t, l.Minion).wantHealthy(t, l.Masters...), lab.ActiveActive)
			})
		})
	}
}

func wantMode(t *testing.T, v verdict, mode lab.Mode) {
	t.Helper()
	if v.Mode != string(mode) {
		t.Errorf("want the mode %s: %v", mode, v.run)
	}
}

func TestCheckFindsEveryMinionOfItsHostAndNoOther(t *testing.T) {
	t.Parallel()
	second := lab.MinionSpec{Mode: lab.Single, Options: lab.Options{"master": "m2.example.com"}}
	l := lab.Start(t, lab.Spec{Minions: []lab.MinionSpec{{}, second, {OwnHost: true}}})

	run := l.Minion.Saltlink("check", "--json")
	found := verdicts(t, run)
	slices.SortFunc(found, func(a, b verdict) int { return strings.Compare(a.ID, b.ID) })
	if len(found) != 2 || found[0].ID != "web01" || found[1].ID != "web02" {
		t.Fatalf("want web01 and web02: %v", run)
	}
	found[0].wantHealthy(t, l.Masters[0])
	found[1].wantHealthy(t, l.Masters[1])
	check(t, l.Minion, "-c", l.Minions[1].ConfigDir).wantHealthy(t, l.Masters[1])

	l.Minions[1].Freeze()
	if run := l.Minion.Saltlink("check"); run.Code != 2 {
		t.Errorf("the worst result must count: %v", run)
	}

	alone := l.Minions[2]
	alone.Kill()
	check(t, alone).wantStatus(t, "unknown").wantFinding(t, "no-minion").wantWords(t, "/etc/salt")
	check(t, alone, "-c", alone.ConfigDir).wantCause(t, "minion-down", "critical")
}

func TestAnOrdinaryUserIsToldWhatSudoWouldAdd(t *testing.T) {
	t.Parallel()
	lab.NeedRoot(t)
	lab.NeedProgram(t, "setpriv", "util-linux")
	l := lab.Start(t, lab.Spec{})
	wantUndisturbed(t, l.Masters[0], l.Minion, func() {
		v := onlyVerdict(t, l.Minion.SaltlinkAsUser("check", "--json")).wantStatus(t, "unknown")
		v.wantFinding(t, "needs-privilege").wantWords(t, "sudo")
		v.wantNo(t, "not-connected").wantNo(t, "minion-down").wantNo(t, "minion-unresponsive")
		wantField(t, v, "answers", v.master(t, l.Masters[0]).Answers, true)
		onlyOutcome(t, l.Minion.SaltlinkAsUser("failover", "--yes", "--json")).want(t, "refused")
	})
}

func TestNoFalseAlarms(t *testing.T) {
	lab.OnSetups(t, []lab.Setup{lab.OldTCP, lab.NewZeroMQ, lab.NewWS}, lab.EverySetup, func(t *testing.T, spec lab.Spec) {
		l := startWith(t, spec, lab.MinionSpec{Stopped: true})
		first, second := l.Masters[0], l.Masters[1]
		l.Step(t, "single", func(t *testing.T) {
			l.Minion.Reset(lab.MinionSpec{Mode: lab.Single})
			wantQuietChecks(t, l.Minion, first)
		})
		l.Step(t, "active-active", func(t *testing.T) {
			l.Minion.Reset(lab.MinionSpec{Mode: lab.ActiveActive})
			wantQuietChecks(t, l.Minion, first, second)
		})
		l.Step(t, "failover", func(t *testing.T) {
			l.Minion.Reset(lab.MinionSpec{Options: lab.Options{"master_alive_interval": 5}})
			wantQuietChecks(t, l.Minion, first)
		})
		l.Step(t, "just after a switch", func(t *testing.T) {
			// The job outlives the switch, and with it its copy of the old master's socket.
			_, _ = first.Call(l.Minion, time.Second, "test.sleep", "60")
			act(t, l.Minion, "failover", "--yes").want(t, "succeeded")
			wantQuietChecks(t, l.Minion, second)
		})
	})
}

// wantQuietChecks runs checks in a row, every tenth a deep one, under a stream of jobs.
func wantQuietChecks(t *testing.T, minion *lab.Minion, attached ...*lab.Master) {
	t.Helper()
	stop := streamJobs(attached[0], minion)
	for n := 1; n <= lab.Pick(10, 100) && !t.Failed(); n++ {
		check(t, minion, fmt.Sprintf("--deep=%t", n%10 == 0)).wantHealthy(t, attached...)
	}
	if stop() == 0 {
		t.Error("no job of the stream came back")
	}
}

// streamJobs sends one job after another until it is stopped, and then tells how many came back.
func streamJobs(master *lab.Master, minion *lab.Minion) (stop func() int) {
	done, total := make(chan struct{}), make(chan int, 1)
	go func() {
		returned := 0
		for tries := 0; minion.Running(); tries++ {
			if master.Ping(minion, 10*time.Second) {
				returned++
			}
			select {
			case <-done:
				if returned > 0 || tries > 3 {
					total <- returned
					return
				}
			default:
			}
		}
		total <- returned
	}()
	return func() int {
		close(done)
		return <-total
	}
}
