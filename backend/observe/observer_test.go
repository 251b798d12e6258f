package observe

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"saltlink/backend/attach"
	"saltlink/backend/history"
	"saltlink/backend/link"
	"saltlink/demo"
	"saltlink/probes/bus"
	"saltlink/probes/master"
)

const patience = time.Minute

// brisk is a fleet's pace, sped up. A ping that a loaded machine makes late stands until the next,
// so pings must not be rare.
var brisk = Pace{
	Sockets: 50 * time.Millisecond, Host: 200 * time.Millisecond, Loop: time.Second, Probe: 100 * time.Millisecond,
	Timeout: time.Second, Tries: 3, Ping: 3 * time.Second,
}

// stage is an observer of a stand-in minion, which is attached to its first master.
type stage struct {
	*Observer
	t       *testing.T
	masters []*demo.Master
	minion  *demo.Minion
}

func newStage(t *testing.T) stage {
	t.Helper()
	d, err := demo.Start(t.Context(), demo.Spec{
		Scenario: "healthy", Options: demo.Options{"master_alive_interval": 3600},
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = d.Close() })
	place := Discover(t.Context(), d.ConfigDirs()...)[0]
	timeline := history.Open(history.Options{StateDir: d.StateDir, Key: place.ConfigDir})
	s := stage{New(place, timeline), t, d.Masters, d.Minions[0]}
	t.Cleanup(func() { s.Close(); timeline.Close() })
	return s
}

func (s stage) watch(pace Pace) (stop func()) {
	ctx, cancel := context.WithCancel(s.t.Context())
	var watching sync.WaitGroup
	watching.Go(func() { s.Watch(ctx, pace) })
	stop = func() { cancel(); watching.Wait() }
	s.t.Cleanup(stop)
	s.await("everything answers", func(seen link.Observation) bool {
		return on(seen) == 0 && seen.Loop != nil && seen.Loop.Answered &&
			!slices.ContainsFunc(seen.Masters, func(m link.MasterFacts) bool { return !answers(m) })
	})
	return stop
}

// await looks only when it is signalled, as a reader does.
func (s stage) await(what string, holds func(link.Observation) bool) link.Observation {
	s.t.Helper()
	for timeout := time.After(patience); ; {
		select {
		case <-s.Changed():
			if seen := s.Current(s.t.Context()); holds(seen) {
				return seen
			}
		case <-timeout:
			s.t.Fatalf("never told that %s: %+v", what, s.facts())
		}
	}
}

func answers(m link.MasterFacts) bool { return m.Probe != nil && m.Probe.Answered }

// on is the index of the master that the minion is on, or -1.
func on(seen link.Observation) int {
	if links := attach.Of(seen).Links; len(links) == 1 {
		return links[0].Master
	}
	return -1
}

func TestOnlyADeepLookSignsInAndAPassiveOneAsksNothing(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	for _, depth := range []link.Depth{link.Passive, link.Quick, link.Deep} {
		seen := s.Look(t.Context(), depth)
		// On a loaded machine a look may pass its own deadlines.
		late := func(m link.MasterFacts) bool { return on(seen) != 0 || m.Probe != nil && !answers(m) }
		for deadline := time.Now().Add(patience); slices.ContainsFunc(seen.Masters, late) &&
			time.Now().Before(deadline); {
			seen = s.Look(t.Context(), depth)
		}
		for _, m := range seen.Masters {
			if on(seen) != 0 || (m.Probe == nil) != (depth == link.Passive) ||
				(seen.Loop == nil) != (depth == link.Passive) || (m.Rehearsal != nil) != (depth == link.Deep) {
				t.Errorf("a %s look gave %+v of %s, on master %d", depth, m, m.Entry, on(seen))
			}
		}
	}
	if starts := s.masters[0].Starts(s.minion.ID); starts != 1 {
		t.Errorf("looking moved the minion: %d starts", starts)
	}
}

func TestNoSignInIsRehearsedUnderAnIDThatTheDaemonLacks(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	err := os.WriteFile(filepath.Join(s.minion.ConfigDir, "minion.d", "a.conf"), []byte("id: other\n"), 0o600)
	if err != nil {
		t.Fatal(err)
	}
	seen := s.Look(t.Context(), link.Named)
	s.rehearse(t.Context(), seen, seen.Masters[1], s.masters[1].Name)
	// A bus on tcp tells nothing of the id.
	if rehearsal := s.facts().Masters[1].Rehearsal; (rehearsal != nil) != (seen.Config.Link.IPCMode == "tcp") {
		t.Errorf("got %+v", rehearsal)
	}
}

func TestSilentMasterHoldsUpNoOtherAndIsSeenToReturn(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	s.watch(brisk)
	s.masters[0].Freeze()
	seen := s.await("the master is silent", func(seen link.Observation) bool {
		first := seen.Masters[0]
		return on(seen) == 0 && first.Probe != nil && first.Probe.Failure == master.NoGreeting &&
			first.Streak >= brisk.Tries
	})
	if !slices.Contains(seen.Masters[0].Pings, 0) {
		t.Errorf("its pings show no miss: %v", seen.Masters[0].Pings)
	}
	s.await("the standby is greeted meanwhile", func(now link.Observation) bool {
		return answers(now.Masters[1]) && now.Masters[1].Probe.Depth == master.Greeting &&
			now.Masters[1].Streak > now.Masters[0].Streak
	})
	s.masters[0].Thaw()
	s.await("it answers again", func(now link.Observation) bool {
		return answers(now.Masters[0]) && now.Masters[0].Since.After(seen.Masters[0].Since)
	})
}

// Were the host read later, a lost address would first be blamed on the master.
func TestANewSilenceComesWithAFreshReadingOfTheHost(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	s.Look(t.Context(), link.Passive)
	w, seen := newWatcher(s.Observer, Pace{Timeout: patience}), s.facts()
	s.masters[1].Kill()
	for last, wantReading := range map[*master.Result]bool{
		nil: true, {Answered: true}: true, {Failure: master.Refused}: false,
	} {
		read := s.socketsAt
		got := w.round("", w.pace, link.Probed{Probe: last})(t.Context(), targetOf(seen, seen.Masters[1]))
		if got.Answered || (s.socketsAt != read) != wantReading {
			t.Errorf("after %+v came %+v, and the host was read: %v", last, got, s.socketsAt != read)
		}
	}
}

func TestBusWakesARestingWatch(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	s.watch(Pace{
		Sockets: brisk.Sockets, Rest: time.Hour, Host: 10 * time.Hour, Loop: time.Hour, Probe: time.Hour,
		Timeout: patience,
	})
	if err := s.Bus().Disconnect(t.Context(), s.masters[0].Name); err != nil {
		t.Fatal(err)
	}
	s.await("the minion has moved", func(seen link.Observation) bool { return on(seen) == 1 })
}

func TestTheLossOfAMasterThatIsNotInUseStirsNoWatch(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	s.watch(brisk)
	seen := s.await("the connection is seen", func(seen link.Observation) bool { return on(seen) == 0 })
	for event, want := range map[bus.Event]bool{
		{Kind: bus.Disconnected, Master: s.masters[1].Name}: false,
		{Kind: bus.Subscribed}:                              false,
		{Kind: bus.Disconnected, Master: s.masters[0].Name}: true,
		{Kind: bus.Disconnected, Master: "an older name"}:   true,
		{Kind: bus.Failback, Master: s.masters[1].Name}:     true,
		{Kind: bus.Unsubscribed}:                            true,
	} {
		if mayMove(event, seen) != want {
			t.Errorf("%+v: want %v", event, want)
		}
	}
}

func TestAWatchRestsOnlyWhileTheBusWouldTellOfASwitch(t *testing.T) {
	pace, attached := ConsolePace(), attach.Attachment{Known: true, Links: make([]attach.Link, 1)}
	answering := &bus.Schedule{Answer: bus.Answer{Answered: true}}
	for name, c := range map[string]struct {
		attachment attach.Attachment
		loop       *bus.Schedule
		quiet      time.Duration
		want       time.Duration
	}{
		"all is well":                {attached, answering, time.Hour, pace.Rest},
		"a switch has begun":         {attached, answering, time.Second, alertTick},
		"a slow switch":              {attached, answering, 30 * time.Second, pace.Sockets},
		"on no master":               {attach.Attachment{Known: true}, answering, time.Hour, pace.Sockets},
		"the connection is not seen": {attach.Attachment{}, answering, time.Hour, pace.Sockets},
		"the bus is not heard":       {attached, &bus.Schedule{}, time.Hour, pace.Sockets},
		"the bus is not asked":       {attached, nil, time.Hour, pace.Sockets},
	} {
		synctest.Test(t, func(t *testing.T) {
			w := &watcher{
				Observer: &Observer{seen: link.Observation{Loop: c.loop}}, pace: pace, attachment: c.attachment,
				stirredAt: time.Now().Add(-c.quiet),
			}
			if got := w.pause(); got != c.want {
				t.Errorf("%s: it waits %v, want %v", name, got, c.want)
			}
		})
	}
}

func TestWatchFollowsTheMinionThroughARestartAndAnEdit(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	s.watch(brisk)
	old := s.facts().PID()
	s.minion.Kill()
	s.await("it has stopped", func(seen link.Observation) bool {
		return seen.Process.Daemon == nil && seen.Loop == nil
	})

	second := s.masters[1].Name
	if err := os.WriteFile(filepath.Join(s.minion.ConfigDir, "minion.d", "a.conf"), []byte("master: ['"+second+"']\n"),
		0o600); err != nil {
		t.Fatal(err)
	}
	s.await("the config has changed", func(seen link.Observation) bool {
		return len(seen.Masters) == 1 && strings.Contains(seen.Masters[0].Entry, second) && seen.Masters[0].Probe != nil
	})
	if err := s.minion.Start(); err != nil {
		t.Fatal(err)
	}
	s.await("a new daemon answers", func(seen link.Observation) bool {
		return seen.PID() != old && on(seen) == 0 && seen.Loop != nil && seen.Loop.Answered
	})
}

func TestWatchEndsWithProbesOutAndLeavesNothingRunning(t *testing.T) {
	s := newStage(t)
	stop := s.watch(Pace{
		Sockets: brisk.Sockets, Host: brisk.Host, Loop: brisk.Loop, Probe: brisk.Probe, Timeout: time.Hour,
	})
	s.masters[1].Freeze()
	streak := s.facts().Masters[0].Streak
	s.await("further rounds have gone out", func(seen link.Observation) bool {
		return seen.Masters[0].Streak > streak+2
	})
	stop()
	if seen := s.facts(); !answers(seen.Masters[1]) {
		t.Errorf("a cancelled probe was taken for an answer: %+v", seen.Masters[1].Probe)
	}
	if err := goleak.Find(); err != nil && strings.Contains(err.Error(), "saltlink/probes/") {
		t.Error(err)
	}
}

func TestRoutineFactsWaitAndNewsDoesNot(t *testing.T) {
	o := New(Place{}, history.Open(history.Options{StateDir: t.TempDir()}))
	signalled := func(result master.Result) bool {
		o.update(func(seen *link.Observation) {
			seen.Masters = []link.MasterFacts{{Probed: link.Probed{Probe: &result}}}
		})
		select {
		case <-o.Changed():
			return true
		default:
			return false
		}
	}
	if !signalled(master.Result{Answered: true}) || signalled(master.Result{Answered: true, PingTime: 1}) {
		t.Error("the first answer must be signalled, and a new ping time not")
	}
	o.told.at = o.told.at.Add(-routineEvery)
	if o.flush(); len(o.changed) != 1 {
		t.Error("the ping time was never signalled")
	}
	if <-o.changed; !signalled(master.Result{Failure: master.Refused}) {
		t.Error("a failure was held back")
	}
}

// A verdict that still waits for a round trip, when no more are made, would stay critical for minutes.
func TestRoundTripsGoOnUntilOneIsSurelyAfterTheLoggedFailure(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	log, err := os.OpenFile(s.Look(t.Context(), link.Passive).Config.Link.LogFile, os.O_APPEND|os.O_WRONLY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	var failure link.Complaint
	// A whole second counts only when it is after the daemon's start.
	for found, deadline := false, time.Now().Add(patience); !found; {
		line := time.Now().Format(time.DateTime) + " [salt.transport.zeromq][ERROR   ] Request timed out while\n"
		if _, err := log.WriteString(line); err != nil || time.Now().After(deadline) {
			t.Fatalf("the failure was not read: %v", err)
		}
		failure, found = s.Current(t.Context()).Failure(link.CodeRequestsFailing)
	}
	for after, want := range map[time.Duration]bool{500 * time.Millisecond: true, 1500 * time.Millisecond: false} {
		s.update(func(seen *link.Observation) {
			seen.RoundTrip, seen.RoundTripAt = &bus.Answer{Answered: true}, failure.At.Add(after)
		})
		if got := s.requestsInDoubt(); got != want {
			t.Errorf("a round trip %s after a whole second: in doubt is %t", after, got)
		}
	}
}
