package observe

import (
	"context"
	"net"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"saltlink/backend/attach"
	"saltlink/backend/link"
	"saltlink/backend/link/linktest"
	"saltlink/internal/list"
	"saltlink/probes/master"
	"saltlink/probes/sockets"
)

func TestInsist(t *testing.T) {
	const never = time.Hour
	type reply struct {
		after   time.Duration
		failure master.Failure
	}
	lost := reply{after: never}
	for name, c := range map[string]struct {
		replies []reply
		failure master.Failure
		probes  int
		took    time.Duration
	}{
		"a prompt master gets one probe": {[]reply{{}}, "", 1, 0},
		"a lost probe":                   {[]reply{lost, {}}, "", 1, time.Second},
		"a slow master": {
			slices.Repeat([]reply{{after: 3900 * time.Millisecond}}, 3), "", 1, 3900 * time.Millisecond,
		},
		"a master that restarts": {
			[]reply{{failure: master.Refused}, {failure: master.Refused}, {}}, "", 1, 2 * time.Second,
		},
		"a dead master": {[]reply{lost, lost, lost}, master.NoGreeting, 3, 4 * time.Second},
		"a closed port": {
			slices.Repeat([]reply{{failure: master.Refused}}, 3), master.Refused, 3, 2 * time.Second,
		},
		"one probe was greeted": {
			[]reply{{failure: master.Refused}, {failure: master.NoAnswer}, lost}, master.NoAnswer, 3, 4 * time.Second,
		},
		"one could not be sent": {
			[]reply{{failure: master.NotProbed}, lost, lost}, master.NoGreeting, 3, 4 * time.Second,
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var sent atomic.Int32
				start := time.Now()
				got := insist(t.Context(), 3, 4*time.Second, func(ctx context.Context) master.Result {
					r := c.replies[sent.Add(1)-1]
					select {
					case <-time.After(r.after):
						return master.Result{Answered: r.failure == "", Failure: r.failure}
					case <-ctx.Done():
						return master.Result{Failure: master.NoGreeting}
					}
				})
				if got.Failure != c.failure || got.probes != c.probes || time.Since(start) != c.took ||
					int(sent.Load()) != len(c.replies) {
					t.Errorf("got %+v after %v and %d probes", got, time.Since(start), sent.Load())
				}
			})
		})
	}
}

func TestInsistEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		defer cancel()
		start := time.Now()
		insist(ctx, 3, 4*time.Second, func(context.Context) master.Result {
			return master.Result{Failure: master.Refused}
		})
		if took := time.Since(start); took != 100*time.Millisecond {
			t.Errorf("it took %v", took)
		}
	})
}

func TestPingsAreRareAndTheirVerdictStands(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWatcher(nil, Pace{})
		var last *master.Result
		for _, c := range []struct {
			state    string
			rounds   int
			pings    int
			failure  master.Failure
			pingTime time.Duration
		}{
			{"well", 120, 2, "", time.Second},
			{"stalled", 60, 4, master.NoAnswer, 0},
			{"frozen", 60, 0, master.NoGreeting, 0},
			{"well", 1, 1, "", time.Second},
		} {
			pings := 0
			for range c.rounds {
				got := w.greetAndPing(t.Context(), "m1", time.Minute, last, func(depth master.Depth) answer {
					switch {
					case c.state == "frozen":
						return answer{master.Result{Failure: master.NoGreeting}, 1}
					case depth == master.Greeting:
						return answer{master.Result{Answered: true, PingTime: time.Millisecond}, 1}
					}
					pings++
					return answer{master.Result{Answered: c.failure == "", Failure: c.failure, PingTime: c.pingTime}, 1}
				})
				if last = &got.Result; got.Failure != c.failure || got.PingTime != c.pingTime {
					t.Fatalf("a %s master gave %+v", c.state, got)
				}
				time.Sleep(time.Second)
			}
			if pings != c.pings {
				t.Errorf("a %s master got %d pings in %d s, want %d", c.state, pings, c.rounds, c.pings)
			}
		}
	})
}

func TestAConsoleSeldomPingsAMasterThatLogsEachRequest(t *testing.T) {
	console, chosen := ConsolePace(), Pace{Ping: time.Second}
	got := []time.Duration{
		console.pingEvery(master.ZeroMQ), console.pingEvery(master.TCP), console.pingEvery(master.WS),
		chosen.pingEvery(master.WS),
	}
	if want := []time.Duration{0, 0, time.Minute, time.Second}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestLookAtAFrozenTCPMasterDoesNotMakeItSlow(t *testing.T) {
	t.Parallel()
	frozen, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer frozen.Close()
	ctx, cancel := context.WithTimeout(t.Context(), againTimeout)
	defer cancel()
	before := link.Probed{Probe: &master.Result{Depth: master.Greeting, Failure: master.NoGreeting}}
	got := pingAfter(before)(ctx, master.Target{
		Host: "127.0.0.1", Port: frozen.Addr().(*net.TCPAddr).Port, Transport: master.TCP,
	})
	if got.Answered || got.Failure == master.NoAnswer {
		t.Errorf("got %+v", got)
	}
}

func TestOnlyASlowMastersPingIsGivenLonger(t *testing.T) {
	slow, frozen := &master.Result{Failure: master.NoAnswer}, &master.Result{Failure: master.NoGreeting}
	fleet, console := FleetPace(), ConsolePace()
	got := []time.Duration{
		fleet.patience(master.Ping, slow), fleet.patience(master.Greeting, slow), fleet.patience(master.Ping, frozen),
		console.patience(master.Ping, slow),
	}
	want := []time.Duration{30 * time.Second, 5 * time.Second, 5 * time.Second, console.Timeout}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestJitterSpreadsBothWaysAndTheFirstRestOverAll(t *testing.T) {
	var first, later []float64
	for range 1000 {
		w := newWatcher(nil, Pace{Jitter: 0.2})
		w.began("task", 1, false)
		first = append(first, w.timetable.runs["task"].share)
		w.began("task", 1, false)
		later = append(later, w.timetable.runs["task"].share)
	}
	least, most := slices.Min(later), slices.Max(later)
	if least < 0.8 || least > 0.9 || most < 1.1 || most > 1.2 || slices.Min(first) > 0.1 || slices.Max(first) < 0.9 {
		t.Errorf("from %v to %v, and at first from %v to %v", least, most, slices.Min(first), slices.Max(first))
	}
}

func TestAMasterIsProbedOnlyAsOftenAsItIsNeeded(t *testing.T) {
	pace := FleetPace()
	rare := standbyProbes * pace.Probe
	for name, c := range map[string]struct {
		config string
		change func(*linktest.Scene)
		want   []time.Duration
	}{
		"all is well": {"", func(*linktest.Scene) {}, []time.Duration{pace.Probe, rare, rare}},
		"data has just come": {
			"", func(s *linktest.Scene) { s.Sockets.Sockets[0].Health = &sockets.Health{LastData: time.Second} },
			[]time.Duration{pace.Ping, rare, rare},
		},
		"the master is silent": {
			"", func(s *linktest.Scene) { s.Fail(1, master.NoGreeting) },
			[]time.Duration{pace.Probe, pace.Probe, pace.Probe},
		},
		"a standby is silent": {
			"", func(s *linktest.Scene) { s.Fail(3, master.Refused) }, []time.Duration{pace.Probe, rare, pace.Probe},
		},
		"it will fail back": {
			"master_failback: true\n", func(s *linktest.Scene) { s.Attach(2) },
			[]time.Duration{pace.Probe, pace.Probe, rare},
		},
	} {
		s, w := linktest.New("3008.4", linktest.Failover+c.config).Attach(1), newWatcher(nil, pace)
		c.change(s)
		w.attachment = attach.Of(s.Observation)
		got := list.Map(s.Masters, func(m link.MasterFacts) time.Duration { return w.paceOf(s.Observation, m).Probe })
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
