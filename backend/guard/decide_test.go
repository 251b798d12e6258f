package guard

import (
	"net/netip"
	"slices"
	"testing"
	"time"

	"saltlink/backend/diagnose"
	"saltlink/backend/link"
	"saltlink/backend/link/linktest"
	"saltlink/probes/bus"
	"saltlink/probes/master"
	"saltlink/probes/sockets"
)

const (
	failbackByJob   = linktest.Failover + "master_failback: true\n"
	failbackOverTCP = failbackByJob + "transport: tcp\n"
)

var (
	defaults  = Defaults(3, 5*time.Second)
	elsewhere = netip.MustParseAddr("192.0.2.99")
	m1, m2    = linktest.Name(1), linktest.Name(2)

	failover  = link.Request{Action: link.Failover, From: m1}
	failback  = link.Request{Action: link.Failback, From: m2, Wait: link.Millis(failbackWait)}
	reconnect = link.Request{Action: link.Reconnect, To: m1}
)

// scene adds to an observation what only a watch knows.
type scene struct{ *linktest.Scene }

func on(config string, masters ...int) scene {
	return scene{linktest.New("3008.4", config).Attach(masters...)}
}

func (s scene) silence(n int, failure master.Failure, probes int, since time.Duration) scene {
	s.Fail(n, failure)
	s.Master(n).Streak, s.Master(n).Since = probes, s.At.Add(-since)
	return s
}

func (s scene) freeze(n int) scene { return s.silence(n, master.NoGreeting, 3, 0) }

func (s scene) lastData(ago time.Duration) scene {
	s.Sockets.Sockets[0].Health = &sockets.Health{LastData: ago}
	return s
}

func (s scene) loseAddress() scene {
	s.Sockets.Addresses = []netip.Addr{elsewhere}
	return s
}

// moveFirst leads the first master's name elsewhere, where a master answers, and leaves the old address as given.
func (s scene) moveFirst(old master.Failure) scene {
	s.Move(1, elsewhere)
	s.Master(1).Former = []netip.Addr{linktest.Address(1)}
	probe := &master.Result{Address: linktest.Address(1).String(), Answered: old == "", Failure: old}
	s.Held = []link.HeldFacts{
		{
			Address: netip.AddrPortFrom(linktest.Address(1), 4506),
			Probed:  link.Probed{Probe: probe, Streak: 3, Since: s.At},
		},
	}
	return s
}

func (s scene) with(change func(scene)) scene {
	change(s)
	return s
}

func (s scene) snapshot() link.Snapshot { return diagnose.Diagnose(s.Observation) }

func TestWhatIsDoneAndWhen(t *testing.T) {
	const long, rest = 3 * time.Minute, 4 * time.Second
	var nothing link.Request
	for name, c := range map[string]struct {
		scene scene
		want  link.Request
		after time.Duration
	}{
		"a healthy minion":   {on(linktest.Failover, 1), nothing, 0},
		"a silent standby":   {on(linktest.Failover, 1).freeze(2), nothing, 0},
		"a frozen master":    {on(linktest.Failover, 1).freeze(1), failover, rest},
		"a dropped link":     {on(linktest.Failover, 1).with(func(s scene) { s.Prove().Drop(1) }), reconnect, 0},
		"one of two dropped": {on(linktest.ActiveActive, 1, 2).with(func(s scene) { s.Prove().Drop(1) }), reconnect, 0},
		"a connection that may be dropped": {on(linktest.Failover, 1).with(func(s scene) {
			s.Prove().Drop(1)
			s.Sockets.Sockets[0].Health.Unanswered = 2
		}), nothing, 0},
		"a stalled publisher": {on(linktest.Failover, 1).with(func(s scene) { s.Prove().Stall(1) }), failover, rest},
		"one that Salt would fail back to": {
			on(failbackByJob, 1).with(func(s scene) { s.Prove().Stall(1) }),
			link.Request{Action: link.Failover, From: m1, Hold: true, HoldFor: link.Millis(stalledHold)}, rest,
		},
		"a master that restarts": {
			on(linktest.Failover, 1).silence(1, master.Refused, 3, 0), failover, 9 * time.Second,
		},
		"all were silent, and the standbys are back": {
			on(linktest.Failover, 1).silence(1, master.NoGreeting, 9, long).with(func(s scene) {
				s.Master(2).Since, s.Master(3).Since = s.At, s.At
			}), failover, defaults.Patience,
		},
		"a paused guard": {
			on(linktest.Failover, 1).freeze(1).with(func(s scene) { s.GuardPause = &link.Term{} }), nothing, 0,
		},
		"a pause that has ended": {
			on(linktest.Failover, 1).freeze(1).with(func(s scene) { s.GuardPause = &link.Term{Until: s.At} }),
			failover, rest,
		},
		"a hold": {on(failbackOverTCP, 2).with(func(s scene) {
			s.Observation.Hold = &link.Hold{Term: link.Term{Since: s.At}, Master: m2, PID: linktest.PID}
		}), nothing, 0},
		"the only publisher": {on(linktest.Single, 1).with(func(s scene) { s.Prove().Stall(1) }), nothing, 0},
		"a stalled standby":  {on(linktest.Failover, 1).with(func(s scene) { s.Prove().Stall(2) }), nothing, 0},
		"dropped packets": {
			on(linktest.Failover, 1).silence(1, master.ConnectTimeout, 3, 0), failover, rest,
		},
		"frozen just after a job": {on(linktest.Failover, 1).freeze(1).lastData(5 * time.Second), failover, rest},
		"too few misses":          {on(linktest.Failover, 1).silence(1, master.NoGreeting, 2, long), nothing, 0},
		"every master silent":     {on(linktest.Failover, 1).freeze(1).freeze(2).freeze(3), nothing, 0},
		"standbys that cannot be asked": {
			on(linktest.Failover, 1).freeze(1).silence(2, master.TLS, 9, long).silence(3, master.NotProbed, 9, long),
			nothing, 0,
		},
		"a master that cannot be asked": {on(linktest.Failover, 1).silence(1, master.TLS, 9, long), nothing, 0},
		"no descriptors to probe with": {
			on(linktest.Failover, 1).silence(1, master.NotProbed, 9, long), nothing, 0,
		},
		"busy workers": {
			on(linktest.Failover, 1).silence(1, master.NoAnswer, 6, time.Minute), nothing, 0,
		},
		"workers stalled for long": {
			on(linktest.Failover, 1).silence(1, master.NoAnswer, 9, long).lastData(long), failover, 0,
		},
		"the same, with heartbeats": {
			on(linktest.Failover, 1).silence(1, master.NoAnswer, 9, long).lastData(time.Second), failover, 0,
		},
		"no new connections, and publishing": {
			on(linktest.Failover, 1).silence(1, master.ConnectTimeout, 9, time.Minute).lastData(30 * time.Second),
			nothing, 0,
		},
		"a frozen only master":          {on(linktest.Single, 1).freeze(1), nothing, 0},
		"a frozen active-active master": {on(linktest.ActiveActive, 1, 2).freeze(1), nothing, 0},
		"connected to none":             {on(linktest.Failover).freeze(1), nothing, 0},
		"a stopped minion": {
			on(linktest.Failover, 1).freeze(1).with(func(s scene) { s.Stop() }), nothing, 0,
		},
		"sockets that cannot be seen": {
			on(linktest.Failover, 1).freeze(1).with(func(s scene) { s.Sockets.Denied = true }), nothing, 0,
		},

		"a new address":                  {on(linktest.Single, 1).loseAddress(), reconnect, addressSettle},
		"a new address in failover mode": {on(linktest.Failover, 1).loseAddress(), reconnect, addressSettle},
		"a new address, active-active": {
			on(linktest.ActiveActive, 1, 2).loseAddress(), link.Request{Action: link.Reconnect}, addressSettle,
		},
		"the same with one master silent": {
			on(linktest.ActiveActive, 1, 2).loseAddress().freeze(2), reconnect, addressSettle,
		},
		"no address and no master": {
			on(linktest.Single, 1).loseAddress().silence(1, master.NoRoute, 9, long), nothing, 0,
		},
		"a new address, a dead master": {on(linktest.Failover, 1).loseAddress().freeze(1), failover, rest},

		"moved, and the old address works":   {on(linktest.Single, 1).moveFirst(""), nothing, 0},
		"moved, and the old address is dead": {on(linktest.Single, 1).moveFirst(master.ConnectTimeout), reconnect, 0},
		"the same with a standby":            {on(linktest.Failover, 1).moveFirst(master.ConnectTimeout), reconnect, 0},
		"moved, and the connection is gone": {on(linktest.Single).moveFirst(master.Refused), reconnect,
			redialTime},

		"tcp, away from a well first master": {on(failbackOverTCP, 2), failback, defaults.FailbackAfter},
		"tcp, on the first master":           {on(failbackOverTCP, 1), nothing, 0},
		"tcp, the first master still silent": {on(failbackOverTCP, 2).freeze(1), nothing, 0},
		"tcp without master_failback":        {on(linktest.Failover+"transport: tcp\n", 2), nothing, 0},
		"zeromq, which fails back itself":    {on(failbackByJob, 2), nothing, 0},
		"zeromq, once Salt has lost the job": {
			on(failbackByJob, 2).with(func(s scene) { s.Loop.Jobs = nil }), failback, defaults.FailbackAfter,
		},
		"zeromq, with the job switched off": {
			on(failbackByJob, 2).with(func(s scene) {
				s.Loop.Jobs = []bus.Job{{Name: "__master_failback", Disabled: true}}
			}), nothing, 0,
		},
	} {
		t.Run(name, func(t *testing.T) {
			s, start := c.scene.snapshot(), c.scene.At
			decision, memory := Decide(s, Memory{}, defaults, start, 0)
			if c.after > 0 {
				if decision.Verdict != Wait || !decision.Until.Equal(start.Add(c.after)) {
					t.Fatalf("want a wait of %v, got %+v", c.after, decision)
				}
				decision, _ = Decide(s, memory, defaults, decision.Until, 0)
			}
			want := map[bool]Verdict{true: Rest, false: Act}[c.want == nothing]
			if decision.Verdict != want || decision.Trouble.Request != c.want ||
				(want == Act) != (len(decision.Trouble.Evidence) > 0) {
				t.Errorf("want %s %+v, got %+v", want, c.want, decision)
			}
		})
	}
}

// clock runs Decide on snapshots at given seconds.
type clock struct {
	t      *testing.T
	start  time.Time
	memory Memory
	chance float64
}

func newClock(t *testing.T) *clock { return &clock{t: t, start: time.Now()} }

func (c *clock) at(seconds float64) time.Time {
	return c.start.Add(time.Duration(seconds * float64(time.Second)))
}

func (c *clock) want(seconds float64, s scene, verdict Verdict) Decision {
	c.t.Helper()
	var decision Decision
	decision, c.memory = Decide(s.snapshot(), c.memory, defaults, c.at(seconds), c.chance)
	if decision.Verdict != verdict {
		c.t.Fatalf("at %v s want %s, got %+v", seconds, verdict, decision)
	}
	return decision
}

func (c *clock) acted(seconds float64, request link.Request, outcome link.Outcome) {
	c.memory = c.memory.Acted(request, outcome, c.at(seconds))
}

func TestChanceIsDrawnOnceAndARelapseStartsOver(t *testing.T) {
	c, well := newClock(t), on(failbackOverTCP, 2)
	c.chance = 0.5
	c.want(0, well, Wait)
	c.chance = 0
	c.want(44, well, Wait)
	c.want(45, well, Act)
	c.want(46, on(failbackOverTCP, 2).freeze(1), Rest)
	c.want(47, well, Wait)
	c.want(76, well, Wait)
	c.want(77, well, Act)
}

func TestCoolDown(t *testing.T) {
	frozen := on(linktest.Failover, 1).silence(1, master.NoGreeting, 3, time.Minute)
	c := newClock(t)
	c.acted(0, link.Request{Action: link.Failover, From: m2}, link.Succeeded)
	c.want(29, frozen, Wait)
	c.want(30, frozen, Act)

	c = newClock(t)
	c.acted(0, failback, link.Succeeded)
	c.want(1, frozen, Act) // a master that dies after a failback is left at once

	c = newClock(t)
	c.acted(0, reconnect, link.Failed)
	c.want(29, frozen, Wait)
	c.want(30, frozen, Act)
}

func TestHourlyLimitKeepsItsLastActionForARescue(t *testing.T) {
	c, frozen := newClock(t), on(linktest.Failover, 1).silence(1, master.NoGreeting, 3, time.Minute)
	for minute := range 5 {
		c.acted(float64(minute*60), failover, link.Succeeded)
	}
	c.want(600, on(failbackOverTCP, 2), Wait)
	c.want(900, on(failbackOverTCP, 2), Wait)
	c.want(901, frozen, Act)
	c.acted(901, failover, link.Succeeded)
	if until := c.want(1000, frozen, Limited).Until; !until.Equal(c.at(3600)) {
		t.Errorf("the limit ends after %v", until.Sub(c.start))
	}
	c.want(3599, frozen, Limited)
	c.want(3600, frozen, Act)
}

func TestRefusalsBackOffAndMakeWayForTheNextRemedy(t *testing.T) {
	c, moved := newClock(t), on(linktest.Failover, 1).moveFirst(master.ConnectTimeout)
	c.want(0, moved, Act)
	var pauses []time.Duration
	for i := range 9 {
		var isNew bool
		if c.memory, isNew = c.memory.Refused(reconnect, "it is silent too", c.start); isNew != (i == 0) {
			t.Errorf("refusal %d is new: %v", i, isNew)
		}
		pauses = append(pauses, c.memory.standing[reconnect].due.Sub(c.start)/time.Second)
	}
	if !slices.Equal(pauses, []time.Duration{3, 6, 12, 24, 48, 96, 192, 300, 300}) {
		t.Errorf("pauses in seconds: %d", pauses)
	}
	if got := c.want(5, moved, Act).Trouble.Request; got != failover {
		t.Errorf("after the reconnect was refused: %+v", got)
	}
}

func TestRecallCountsOnlyWhatTheGuardMayHaveApplied(t *testing.T) {
	now := time.Now()
	for name, c := range map[string]struct {
		ago    time.Duration
		record link.Record
		left   int
	}{
		"succeeded": {
			time.Minute, link.Record{Consent: link.Consent{Guard: true}, Result: &link.Result{Outcome: link.Succeeded}},
			5,
		},
		"killed half way":     {time.Minute, link.Record{Consent: link.Consent{Guard: true}}, 5},
		"the clock went back": {-24 * time.Hour, link.Record{Consent: link.Consent{Guard: true}}, 5},
		"over an hour ago":    {61 * time.Minute, link.Record{Consent: link.Consent{Guard: true}}, 6},
		"refused": {
			time.Minute, link.Record{Consent: link.Consent{Guard: true}, Result: &link.Result{Outcome: link.Refused}},
			6,
		},
		"killed while it refused": {
			time.Minute, link.Record{Consent: link.Consent{Guard: true}, Plan: link.Plan{Refusal: &link.Refusal{}}}, 6,
		},
		"an operator's": {time.Minute, link.Record{Result: &link.Result{Outcome: link.Succeeded}}, 6},
	} {
		memory := Recall([]link.Event{{Kind: link.EventLost}, {At: now.Add(-c.ago), Record: &c.record}}, now)
		if left, later := memory.Left(defaults, now), memory.Left(defaults, now.Add(time.Hour)); left != c.left ||
			later != 6 {
			t.Errorf("%s: %d actions left, and %d an hour later", name, left, later)
		}
	}
}
