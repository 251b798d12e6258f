package action

import (
	"context"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"saltlink/backend/internal/terms"
	"saltlink/backend/link"
	"saltlink/backend/link/linktest"
	"saltlink/probes/master"
	"saltlink/probes/resources"
)

// runFor gives the simulation a job that began a minute ago, and ends after the span.
func (s *simulation) runFor(span time.Duration, file resources.JobFile, own bool) {
	now := time.Now()
	s.running = func() []job {
		if time.Since(now) >= span {
			return nil
		}
		return []job{{JobFile: file, started: now.Add(-time.Minute), own: own}}
	}
}

var highstate = resources.JobFile{ID: "20260102030405060708", Function: "state.apply", PID: 5000}

func TestAMoveWaitsForJobsAndNamesThoseItLeaves(t *testing.T) {
	scheduled := resources.JobFile{ID: "1", Function: "state.apply", Schedule: "nightly", PID: 5000}
	alive := resources.JobFile{ID: "1", Function: "status.master", Schedule: "__master_alive_m2", PID: 5000}
	for name, c := range map[string]struct {
		file           resources.JobFile
		runs, wait     time.Duration
		own, dead      bool
		waits          time.Duration
		listed, atRisk bool
	}{
		"it ends in time":      {file: highstate, runs: 8 * time.Second, waits: 8 * time.Second, listed: true},
		"it outlasts the wait": {file: highstate, runs: time.Hour, waits: link.DefaultWait, listed: true, atRisk: true},
		"a shorter wait": {
			file: highstate, runs: time.Hour, wait: time.Second, waits: time.Second, listed: true, atRisk: true,
		},
		"the master is dead": {file: highstate, runs: time.Hour, dead: true, listed: true, atRisk: true},
		"it runs saltlink":   {file: highstate, runs: time.Hour, own: true, atRisk: true},
		"it is scheduled":    {file: scheduled, runs: time.Hour},
		"an alive job looks": {file: alive, runs: time.Second, waits: time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			s, start := simulate(linktest.Failover), time.Now()
			if s.runFor(c.runs, c.file, c.own); c.dead {
				s.Fail(1, master.NoGreeting)
			}
			s.sending = func() error {
				if waited := time.Since(start); (waited - c.waits).Abs() > 2*pollEvery {
					t.Errorf("%s: the event came after %v", name, waited)
				}
				s.Attach(2)
				return nil
			}
			engine := s.engine(t.TempDir())
			plan := engine.Plan(t.Context(), link.Request{Action: link.Failover, Wait: link.Millis(c.wait)})
			if listed := strings.Contains(strings.Join(plan.Steps, " "), highstate.ID+" (state.apply, 60 s)"); listed !=
				c.listed || (len(plan.Jobs) == 1) != c.listed {
				t.Errorf("%s: %+v", name, plan)
			}
			result := engine.Apply(t.Context(), plan, confirmed, nil)
			if result.Outcome != link.Succeeded || (len(result.AtRisk) == 1) != c.atRisk ||
				strings.Contains(result.Message, highstate.ID) != c.atRisk {
				t.Errorf("%s: %+v", name, result)
			}
		})
	}
}

func TestAJobThatBeginsWithNoLinkIsNamed(t *testing.T) {
	for name, c := range map[string]struct {
		request link.Request
		file    resources.JobFile
		// begins is the time from the event to the start of a job that still runs.
		begins time.Duration
		atRisk bool
	}{
		"it ends at once":        {request: failover, file: resources.JobFile{ID: highstate.ID}, atRisk: true},
		"it is scheduled":        {request: failover, file: resources.JobFile{ID: "1", Schedule: "nightly"}},
		"the new master sent it": {request: failover, file: highstate, begins: time.Second},
		"the master stays":       {request: reconnect, file: highstate, begins: -time.Millisecond, atRisk: true},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := simulate(linktest.Failover)
			s.sending = func() error {
				if s.begun = append(s.begun, c.file); c.begins != 0 {
					running := []job{{JobFile: c.file, started: time.Now().Add(c.begins)}}
					s.running = func() []job { return running }
				}
				s.Attach(map[link.Request]int{failover: 2, reconnect: 1}[c.request])
				return nil
			}
			engine := s.engine(t.TempDir())
			result := engine.Apply(t.Context(), engine.Plan(t.Context(), c.request), confirmed, nil)
			if result.Outcome != link.Succeeded || (len(result.AtRisk) == 1) != c.atRisk {
				t.Errorf("%s: %+v", name, result)
			}
		})
	}
}

func TestWhatHappensDuringTheWaitCounts(t *testing.T) {
	for want, meanwhile := range map[string]func(*simulation, context.CancelFunc){
		"Cancelled": func(_ *simulation, cancel context.CancelFunc) { cancel() },
		"pending":   func(s *simulation, _ context.CancelFunc) { trouble("pending", 2)(s) },
		"now on m3": func(s *simulation, _ context.CancelFunc) { s.Attach(3) },
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			s := simulate(linktest.Failover)
			s.runFor(10*time.Second, highstate, false)
			engine := s.engine(t.TempDir())
			result := engine.Apply(ctx, engine.Plan(ctx, failover), confirmed, func(link.Step) { meanwhile(s, cancel) })
			if result.Outcome != link.Refused || !strings.Contains(result.Message, want) || len(s.starts) > 0 {
				t.Errorf("want a refusal with %q, got %+v", want, result)
			}
		})
	}
}

func TestTheGuardGivesUpNothingThatWorks(t *testing.T) {
	guard := link.Consent{Confirmed: true, Guard: true}
	for want, c := range map[string]struct {
		arrange func(*simulation)
		request link.Request
	}{
		"answers again": {func(*simulation) {}, failover},
		"busy":          {func(s *simulation) { s.runFor(time.Hour, highstate, false) }, failback},
		"paused":        {func(s *simulation) { s.GuardPause = &link.Term{} }, reconnect},
		"held":          {func(s *simulation) { s.holdOn(2) }, failback},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := simulate(linktest.Failover)
			if c.request == failback {
				s.Attach(2)
			}
			c.arrange(s)
			engine := s.engine(t.TempDir())
			result := engine.Apply(t.Context(), engine.Plan(t.Context(), c.request), guard, nil)
			if result.Outcome != link.Refused || !strings.Contains(result.Message, want) || len(s.starts) > 0 {
				t.Errorf("want a refusal with %q, got %+v", want, result)
			}
		})
	}
}

func (s *simulation) holdOn(n int) {
	term := link.Term{Who: "admin", Since: time.Now()}
	s.Observation.Hold = &link.Hold{Term: term, Master: linktest.Name(n), PID: linktest.PID}
}

func TestOnlyAFailbackEndsAHold(t *testing.T) {
	s := simulate(linktest.Failover + "master_failback: true\n")
	engine := s.engine(t.TempDir())
	for _, c := range []struct {
		request link.Request
		heldOn  string
	}{
		{link.Request{Action: link.Failover, Hold: true}, linktest.Name(2)},
		{failover, linktest.Name(3)},
		{failback, ""},
	} {
		result := engine.Apply(t.Context(), engine.Plan(t.Context(), c.request), confirmed, nil)
		var heldOn string
		if s.Observation.Hold = terms.Dir(engine.StateDir).Hold(s.Config.Dir); s.Observation.Hold != nil {
			heldOn = s.Observation.Hold.Master
		}
		if result.Outcome != link.Succeeded || heldOn != c.heldOn {
			t.Fatalf("it is held on %q: %+v", heldOn, result)
		}
	}
}

func TestTheMasterThatSaltReturnsToIsATarget(t *testing.T) {
	for name, c := range map[string]struct {
		request link.Request
		refused bool
		risks   []link.RiskName
	}{
		"no hold": {failover, true, nil},
		"a hold":  {link.Request{Action: link.Failover, Hold: true}, false, nil},
		"a hold that ends": {
			link.Request{Action: link.Failover, Hold: true, HoldFor: link.Millis(time.Hour)}, false,
			[]link.RiskName{link.RiskWillFailBack},
		},
	} {
		s := simulate(linktest.Failover + "master_failback: true\n")
		trouble("pending", 1)(s)
		plan := s.engine(t.TempDir()).Plan(t.Context(), c.request)
		if (plan.Refusal != nil) != c.refused || !slices.Equal(plan.Result("", "").Risks, c.risks) {
			t.Errorf("%s: %+v", name, plan)
		}
	}
}
