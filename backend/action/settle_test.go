package action

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"saltlink/backend/link"
	"saltlink/backend/link/linktest"
	"saltlink/probes/install"
	"saltlink/probes/master"
	"saltlink/probes/sockets"
)

func TestAMoveThatCanStrandTheMinionFindsAGapBetweenJobs(t *testing.T) {
	const every, lasts = 300 * time.Millisecond, 250 * time.Millisecond
	synctest.Test(t, func(t *testing.T) {
		s, start := simulate(linktest.Failover), time.Now()
		s.Salt = install.Salt{Version: "3006.9", SignInRace: true}
		s.running = func() []job {
			if age := time.Since(start) % every; age < lasts || time.Since(start) < 2*gapTime {
				return []job{{started: time.Now().Add(-age)}}
			}
			return nil
		}
		s.sending = func() error {
			if len(s.running()) > 0 {
				t.Errorf("the event came during a job, after %v", time.Since(start))
			}
			s.Attach(2)
			return nil
		}
		engine := s.engine(t.TempDir())
		plan := engine.Plan(t.Context(), link.Request{Action: link.Failover, Wait: link.Millis(time.Millisecond)})
		if result := engine.Apply(t.Context(), plan, confirmed, nil); result.Outcome != link.Succeeded {
			t.Errorf("%+v", result)
		}
	})
}

func TestAMoveWaitsForALullOnlyWhereItMust(t *testing.T) {
	racing, sound := install.Salt{Version: "3007.16", SignInRace: true}, install.Salt{Version: "3006.29"}
	unanswered := sockets.Health{LastSent: time.Millisecond, LastData: time.Minute}
	answered := sockets.Health{LastSent: time.Second, LastData: time.Millisecond}
	for name, c := range map[string]struct {
		salt      install.Salt
		transport string
		request   sockets.Health
		dead      bool
		wait      time.Duration
	}{
		"the race":            {racing, "zeromq", unanswered, false, settleTimeout},
		"3006 over tcp":       {sound, "tcp", unanswered, false, settleTimeout},
		"no request":          {racing, "zeromq", answered, false, 0},
		"a sound release":     {sound, "zeromq", unanswered, false, time.Second + gapTime},
		"no answer will come": {racing, "zeromq", unanswered, true, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := simulate(linktest.Failover + "transport: " + c.transport + "\n")
			s.Salt, s.Sockets.Sockets[0].Health = c.salt, &sockets.Health{LastSent: time.Hour}
			s.Sockets.Sockets[1].Health = &c.request
			if c.dead {
				s.Fail(1, master.NoGreeting)
			}
			start := time.Now()
			s.sending = func() error {
				if waited := time.Since(start); waited != c.wait {
					t.Errorf("%s: the event came after %v", name, waited)
				}
				s.Attach(2)
				return nil
			}
			engine := s.engine(t.TempDir())
			plan := engine.Plan(t.Context(), link.Request{Action: link.Failover, Wait: link.Millis(time.Second)})
			if warned := strings.Contains(strings.Join(plan.Steps, " "), "saltlink restart"); warned != c.dead {
				t.Errorf("%s: %q", name, plan.Steps)
			}
			if result := engine.Apply(t.Context(), plan, confirmed, nil); result.Outcome != link.Succeeded {
				t.Errorf("%s: %+v", name, result)
			}
		})
	}
}
