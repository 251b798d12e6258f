//go:build linux && matrix

package e2e

import (
	"bufio"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"saltlink/e2e/lab"
	"saltlink/probes/install"
)

// racing are the setups on which a request that a switch cuts short can strand the minion.
var racing = []lab.Setup{lab.OldZeroMQ, "3007.16-zeromq"}

func TestTheSignInRaceIsToldOfEachRelease(t *testing.T) {
	lab.OnSetups(t, []lab.Setup{lab.OldZeroMQ, lab.NewZeroMQ}, lab.EveryZeroMQ, func(t *testing.T, spec lab.Spec) {
		lab.NeedRoot(t)
		salt := install.Find(nil, []string{lab.Venv(t, spec.Release)})
		if string(salt.Version) != spec.Release ||
			salt.SignInRace != slices.Contains(racing, lab.Setup(spec.Release+"-zeromq")) {
			t.Errorf("got %+v", salt)
		}
	})
}

func TestARequestUnderWayCanStrandTheMinion(t *testing.T) {
	// On 3007.16 the same steps strand it too seldom for a test.
	lab.OnSetup(t, lab.OldZeroMQ, func(t *testing.T, spec lab.Spec) {
		beat := lab.Options{"beat": lab.Options{"function": "test.ping", "seconds": 1}}
		busy := lab.MinionSpec{Service: true, Options: lab.Options{"master_alive_interval": 2, "schedule": beat}}
		l := startWith(t, spec, busy)
		minion := l.Minion
		// The minion's own sign-in is told by its lower port, which is not always right.
		for try := 1; !strings.Contains(minion.Log(), "no attribute '_creds'"); try++ {
			if try > 20 {
				t.Fatal("Salt always signed in")
			}
			loseToASlowMaster(t, l)
		}
		wantDeaf(t, l.Masters[0], minion)
		wantDeaf(t, l.Masters[1], minion)
		deepCheck(t, minion).wantCause(t, "not-connected", "critical").wantWords(t, "_creds", "restart")
		act(t, minion, "restart", "--yes", "--accept", "restart").want(t, "succeeded")
		minion.WaitAttached()
	})
}

// loseToASlowMaster kills the minion's master with a request unanswered.
// The next one answers the sign-in of that request before the minion's own.
func loseToASlowMaster(t *testing.T, l *lab.Lab) {
	minion := l.Minion
	from := minion.WaitAttached()
	to := l.Masters[1-slices.Index(l.Masters, from)]
	starts := to.Starts(minion)
	to.Freeze()
	from.Freeze()
	lab.Eventually(t, "a request waits", func() bool {
		return slices.ContainsFunc(requestSockets(l.MasterHost, "src", from), func(fields []string) bool {
			return fields[0] != "0"
		})
	})
	from.Kill()
	var ports []string
	lab.Eventually(t, "it signs in twice", func() bool {
		ports = requestPorts(minion, to)
		return len(ports) > 1
	})
	release := holdAnswers(minion, slices.Min(ports))
	to.Thaw()
	lab.Eventually(t, "the later sign-in ends", func() bool {
		return !slices.Contains(requestPorts(minion, to), slices.Max(ports))
	})
	release()
	from.Start()
	lab.Eventually(t, "the sign-ins end", func() bool {
		return to.Starts(minion) > starts || strings.Contains(minion.Log(), "_creds'")
	})
}

// requestSockets gives both queues and both ends of each socket on the host that has the master's request port as its
// src or dst.
func requestSockets(host *lab.Host, end string, master *lab.Master) (sockets [][]string) {
	for line := range strings.Lines(host.Run("ss", "-Htn", "state", "established", end,
		fmt.Sprint(master.Address, ":", master.RequestPort))) {
		sockets = append(sockets, strings.Fields(line))
	}
	return sockets
}

// requestPorts gives the local port of each connection from the minion's host to the master's request port.
func requestPorts(minion *lab.Minion, master *lab.Master) (ports []string) {
	for _, socket := range requestSockets(minion.Host, "dst", master) {
		_, port, _ := strings.Cut(socket[2], ":")
		ports = append(ports, port)
	}
	return ports
}

// holdAnswers keeps data from reaching these ports of the minion, and lets all else through. TCP sends it again later.
func holdAnswers(minion *lab.Minion, ports ...string) (release func()) {
	rule := "tcp dport { " + strings.Join(ports, ", ") + " } ip length > 52 drop"
	minion.Host.Run("nft", "table inet hold { chain in { type filter hook input priority 0; "+rule+"; }; }")
	return func() { minion.Host.Run("nft", "delete table inet hold") }
}

func TestAMoveWaitsForARequestUnderWay(t *testing.T) {
	lab.OnSetups(t, []lab.Setup{lab.OldZeroMQ}, racing, func(t *testing.T, spec lab.Spec) {
		l := lab.Start(t, spec)
		minion, m1, m2 := l.Minion, l.Masters[0], l.Masters[1]
		l.Binary()
		m1.AwaitLull()
		release := holdAnswers(minion, requestPorts(minion, m1)...)
		m1.WaitPing(minion)

		ended := make(chan lab.Result, 1)
		go func() { ended <- minion.Saltlink("failover", "--yes", "--json") }()
		lab.Throughout(t, 3*time.Second, "the minion stays", func() bool { return m2.Starts(minion) == 0 })
		release()
		onlyOutcome(t, <-ended).want(t, "succeeded")
		m2.WaitPing(minion)
	})
}

func TestARequestOverTheOldLinkIsNoFaultOfTheNewOne(t *testing.T) {
	lab.OnSetup(t, lab.NewZeroMQ, func(t *testing.T, spec lab.Spec) {
		l := startWith(t, spec, lab.MinionSpec{Stopped: true})
		minion, m1 := l.Minion, l.Masters[0]
		for _, mode := range []lab.Mode{lab.Single, lab.ActiveActive} {
			l.Step(t, string(mode), func(t *testing.T) {
				minion.Reset(lab.MinionSpec{Mode: mode})
				m1.AwaitLull()
				release := holdAnswers(minion, requestPorts(minion, m1)...)
				m1.WaitPing(minion)
				minion.Host.ChangeAddress()
				release()
				lab.Eventually(t, "the return fails", func() bool {
					return strings.Contains(minion.Log(), "Request timed out")
				})
				act(t, minion, "reconnect", "--yes").want(t, "succeeded")
				check(t, minion).wantNo(t, "requests-failing")
				m1.WaitPing(minion)
			})
		}
	})
}

func TestAReturnToAMasterThatDiedDuringARequest(t *testing.T) {
	lab.OnSetups(t, []lab.Setup{lab.OldTCP}, lab.EveryTCP[:3], func(t *testing.T, spec lab.Spec) {
		l := startWith(t, spec, leavingTheDead(spec))
		minion, m1, m2 := l.Minion, l.Masters[0], l.Masters[1]
		// Seldom, Salt never leaves the dead master, or keeps an old key through every try of a move.
		restarted := false
		restartOnce := func(on *lab.Master, why string) {
			t.Log(why)
			if restarted {
				t.Fatal("the minion needs a second restart")
			}
			restarted = true
			minion.Reset(leavingTheDead(spec))
			if on != m1 {
				wantMove(t, minion, m1, on, "failover")
			}
		}
		loseAndReturn := func(lost, other *lab.Master, action string) {
			// The minion keeps the wrong session key only some of the time.
			for range 6 {
				lost.AwaitLull()
				release := holdAnswers(minion, requestPorts(minion, lost)...)
				lost.WaitPing(minion)
				lost.Kill()
				release()
				// No job is waited for, since Salt's own switch can come there with an old key too.
				left, killed := false, time.Now()
				lab.Eventually(t, "the minion is on "+other.ID, func() bool {
					left = slices.Equal(check(t, minion).AttachedTo, []string{other.Entry})
					return left || time.Since(killed) > lab.Patience/2
				})
				lost.Start()
				if !left {
					restartOnce(lost, "Salt did not leave "+lost.ID)
					continue
				}
				wantMoved := expectMove(t, minion, other, lost, action)
				result := act(t, minion, action, "--yes")
				if result.Outcome == "unknown" && strings.Contains(result.Message, "old session key") {
					restartOnce(lost, result.Message)
					continue
				}
				wantMoved(result)
			}
		}
		loseAndReturn(m1, m2, "failback")
		wantMove(t, minion, m1, m2, "failover")
		loseAndReturn(m2, m1, "failover")
	})
}

func TestTheAliveCheckGoesOnAfterAKilledMove(t *testing.T) {
	// Later releases send the request again on a new socket, so the move would not wait long enough to be killed.
	lab.OnSetup(t, lab.OldZeroMQ, func(t *testing.T, spec lab.Spec) {
		l := startWith(t, spec, lab.MinionSpec{Options: lab.Options{"master_alive_interval": 2}})
		minion, m1, m2 := l.Minion, l.Masters[0], l.Masters[1]
		m1.AwaitLull()
		release := holdAnswers(minion, requestPorts(minion, m1)...)
		m1.WaitPing(minion)

		cmd := minion.Command("failover", "--yes")
		progress, err := cmd.StderrPipe()
		if err != nil || cmd.Start() != nil {
			t.Fatal("saltlink did not start: ", err)
		}
		for lines := bufio.NewScanner(progress); lines.Scan(); {
			if strings.Contains(lines.Text(), "for a moment") {
				break
			}
		}
		_ = cmd.Process.Kill()
		if cmd.Wait() == nil || m2.Starts(minion) > 0 {
			t.Fatal("the move was not killed while it waited")
		}
		release()
		m1.Kill()
		lab.Throughout(t, 4*time.Second, "the alive check is paused", func() bool { return m2.Starts(minion) == 0 })
		m2.WaitPing(minion)
	})
}

// A master that is only passed through is left at once, with the minion's first requests still under way.
func TestAMasterOnTheWayCanBeReturnedTo(t *testing.T) {
	setups := []lab.Setup{lab.OldTCP, "3006.29-tcp"}
	lab.OnSetups(t, setups[:1], setups, func(t *testing.T, spec lab.Spec) {
		l := startWith(t, spec, lab.MinionSpec{}, lab.Masters(3)...)
		for n := 0; n < lab.Pick(12, 24); n += 2 {
			to := l.Masters[(n+2)%3]
			// No start event is waited for: 3006.9 over tcp now and then loses it, while jobs come back.
			result := act(t, l.Minion, "failover", "--to", to.Entry, "--accept", "via-other-masters", "--yes")
			result.want(t, "succeeded")
			check(t, l.Minion).wantAttached(t, to)
			to.WaitPing(l.Minion)
		}
	})
}
