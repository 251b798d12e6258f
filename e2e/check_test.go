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

// TestAnOrdinaryMinion runs in turn the scenarios that begin with a healthy minion on the first of two masters.
func TestAnOrdinaryMinion(t *testing.T) {
	lab.OnEverySetup(t, lab.NewTCP, func(t *testing.T, spec lab.Spec) {
		l := lab.Start(t, spec)
		l.Step(t, "check describes it", func(t *testing.T) { wantDescription(t, l) })
		l.Step(t, "it is frozen for a while", func(t *testing.T) { freezeMinion(t, l) })
		l.Step(t, "a failover that would strand it is refused", func(t *testing.T) { spoilStandby(t, l) })
	})
}

func wantDescription(t *testing.T, l *lab.Lab) {
	minion, current, standby := l.Minion, l.Masters[0], l.Masters[1]
	wantUndisturbed(t, current, minion, func() {
		signIns := standby.Events("salt/auth")
		v := check(t, minion).wantHealthy(t, current)
		got := []string{v.ID, v.SaltVersion, v.Transport, v.Mode}
		if want := []string{minion.ID, l.Spec.Release, l.Spec.Transport, "failover"}; !slices.Equal(got, want) {
			t.Errorf("want %v: %v", want, v.run)
		}
		alive := v.master(t, current).AliveCheck
		wantField(t, v, "remote_end", alive.RemoteEnd, true)
		wantField(t, v, "local_end", alive.LocalEnd, false)
		if l.Spec.Transport != "tcp" {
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
}

func TestMastersNamedByIPv4(t *testing.T) {
	lab.OnEverySetup(t, lab.NewZeroMQ, func(t *testing.T, spec lab.Spec) {
		wantOtherModes(t, startNamed(t, spec, lab.ByIPv4))
	})
}

// Salt's own tcp and ws masters cannot listen on one IPv6 address.
func TestMastersNamedByIPv6(t *testing.T) {
	lab.OnEveryRelease(t, lab.OldZeroMQ, func(t *testing.T, spec lab.Spec) {
		l := startNamed(t, spec, lab.ByIPv6)
		wantMove(t, l.Minion, l.Masters[0], l.Masters[1], "failover")
		wantMove(t, l.Minion, l.Masters[1], l.Masters[0], "failback")
		wantOtherModes(t, l)
	})
}

func TestMastersNamedByPortsOfOneAddress(t *testing.T) {
	lab.OnEverySetup(t, lab.NewZeroMQ, func(t *testing.T, spec lab.Spec) {
		l := startNamed(t, spec, lab.ByPort)
		wantWords(t, wantRefusal(t, l.Minion, l.Masters[0], "failover", "--yes").Message, "port")
		wantOtherModes(t, l)
	})
}

// startNamed starts a failover minion, which check must show on its first master.
func startNamed(t *testing.T, spec lab.Spec, addressing lab.Addressing) *lab.Lab {
	spec.Addressing = addressing
	l := lab.Start(t, spec)
	check(t, l.Minion).wantAttached(t, l.Masters[0]).wantNo(t, "not-connected")
	return l
}

func wantOtherModes(t *testing.T, l *lab.Lab) {
	l.Minion.Reset(lab.MinionSpec{Mode: lab.Single, Options: lab.Options{"master": l.Masters[1].Entry}})
	l.Masters[1].WaitPing(l.Minion)
	wantMode(t, deepCheck(t, l.Minion).wantHealthy(t, l.Masters[1]), lab.Single)

	l.Minion.Reset(lab.MinionSpec{Mode: lab.ActiveActive})
	wantMode(t, deepCheck(t, l.Minion).wantHealthy(t, l.Masters...), lab.ActiveActive)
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

func wantSudoAdvice(t *testing.T, l *lab.Lab) {
	lab.NeedProgram(t, "setpriv", "util-linux")
	wantUndisturbed(t, l.Masters[0], l.Minion, func() {
		v := onlyVerdict(t, l.Minion.SaltlinkAsUser("check", "--json")).wantStatus(t, "unknown")
		v.wantFinding(t, "needs-privilege").wantWords(t, "sudo")
		v.wantNo(t, "not-connected").wantNo(t, "minion-down").wantNo(t, "minion-unresponsive")
		wantField(t, v, "answers", v.master(t, l.Masters[0]).Answers, true)
		onlyOutcome(t, l.Minion.SaltlinkAsUser("failover", "--yes", "--json")).want(t, "refused")
	})
}

func TestNoFalseAlarms(t *testing.T) {
	lab.OnSetups(t, []lab.Setup{lab.OldTCP, lab.NewZeroMQ}, lab.EverySetup, func(t *testing.T, spec lab.Spec) {
		l := startWith(t, spec, lab.MinionSpec{Stopped: true})
		first, second := l.Masters[0], l.Masters[1]
		l.Step(t, "single", func(t *testing.T) {
			l.Minion.Reset(lab.MinionSpec{Mode: lab.Single})
			wantChecksInARow(t, l.Minion, first)
			wantQuietChecks(t, l.Minion, first)
		})
		if lab.Matrix() {
			l.Step(t, "5% of the packets lost", func(t *testing.T) {
				defer l.Minion.LosePackets(5)()
				wantChecksInARow(t, l.Minion, first)
				wantQuietChecks(t, l.Minion, first)
			})
			l.Step(t, "behind HAProxy", func(t *testing.T) {
				proxy := &lab.Master{Daemon: first.Daemon, Entry: l.Balance(first)}
				l.Minion.Reset(lab.MinionSpec{Mode: lab.Single, Options: lab.Options{"master": proxy.Entry}})
				wantChecksInARow(t, l.Minion, proxy)
				defer streamJobs(first, l.Minion)()
				wantChecksInARow(t, l.Minion, proxy)
			})
		}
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
			act(t, l.Minion, "failover", "--yes", "--wait", "0").want(t, "succeeded")
			wantQuietChecks(t, l.Minion, second)
		})
	})
}

func TestALostPacketIsNotAFailingMaster(t *testing.T) {
	t.Parallel()
	l := startWith(t, lab.Spec{Transport: "ws"}, lab.MinionSpec{Mode: lab.Single})
	master := l.Masters[0]
	l.Minion.DelayAReturn(master)
	deepCheck(t, l.Minion).wantHealthy(t, master)
	master.WaitPing(l.Minion)
}

// wantChecksInARow wants each check healthy and its path proven. Every tenth is a deep one.
func wantChecksInARow(t *testing.T, minion *lab.Minion, attached ...*lab.Master) {
	t.Helper()
	for n := 1; n <= lab.Pick(10, 100) && !t.Failed(); n++ {
		check(t, minion, fmt.Sprintf("--deep=%t", n%10 == 0)).wantHealthy(t, attached...).wantProven(t)
	}
}

// wantQuietChecks runs checks in a row under a stream of jobs.
func wantQuietChecks(t *testing.T, minion *lab.Minion, attached ...*lab.Master) {
	t.Helper()
	stop := streamJobs(attached[0], minion)
	wantChecksInARow(t, minion, attached...)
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
