package action

import (
	"strings"
	"testing"
	"testing/synctest"

	"saltlink/backend/link"
	"saltlink/backend/link/linktest"
	"saltlink/probes/master"
)

func TestARestartIsJudgedByTheConfigThatItWouldLoad(t *testing.T) {
	const shuffled = linktest.Failover + "random_master: true\nmaster_failback: true\n"
	for name, c := range map[string]struct {
		config  string
		arrange func(*simulation)
		// refusal is empty where the restart is safe.
		refusal string
	}{
		"a pending key on the first master": {
			linktest.Failover, func(s *simulation) { s.Attach(2); trouble("pending", 1)(s) }, "pending",
		},
		"one that it never comes to":      {linktest.Failover, trouble("pending", 2), ""},
		"one behind a fixed first master": {shuffled, trouble("pending", 3), ""},
		"one among shuffled standbys": {
			shuffled, func(s *simulation) { s.Attach(2); trouble("dead", 1)(s); trouble("pending", 3)(s) }, "pending",
		},
		"no connection to lose": {
			linktest.Single, func(s *simulation) { s.Attach(); trouble("pending", 1)(s) }, "",
		},
		"a wrong publish_port since": {
			linktest.Single + "publish_port: 14505\n", (*simulation).Edit, "would subscribe",
		},
		"a wrong transport since": {
			linktest.Single + "transport: tcp\n", func(s *simulation) { s.Edit(); s.Fail(1, master.OtherTransport) },
			"none of the masters",
		},
		"a wrong master_port since": {linktest.Single + "master_port: 14506\n", func(s *simulation) {
			s.Attach().Hold(linktest.PID, linktest.Address(1), 4505)
			s.Hold(linktest.PID, linktest.Address(1), 4506)
			s.Edit()
			s.Fail(1, master.Refused)
		}, "none of the masters"},
	} {
		s := simulate(c.config)
		c.arrange(s)
		refusal := newSituation(s.Observation).startObstacle(new(draft))
		if (refusal == nil) != (c.refusal == "") || (refusal != nil && !strings.Contains(refusal.Reason, c.refusal)) {
			t.Errorf("%s: want %q, got %v", name, c.refusal, refusal)
		}
	}
}

func TestTheOutcomeOfARestartIsWhatHappened(t *testing.T) {
	// anew starts a daemon with sockets to those ports of the first master.
	anew := func(ports ...int) func(*simulation) {
		return func(s *simulation) {
			daemon := *s.Process.Daemon
			daemon.PID++
			s.Attach().Process.Daemon = &daemon
			for _, port := range ports {
				s.Hold(daemon.PID, linktest.Address(1), port)
			}
		}
	}
	for name, c := range map[string]struct {
		restarted func(*simulation)
		want      link.Outcome
		words     string
	}{
		"back":                   {anew(4505, 4506), link.Succeeded, "connected to m1"},
		"with no request socket": {anew(4505), link.Succeeded, "connected to m1"},
		"connected to nothing":   {anew(), link.Failed, "has not come back"},
		"gone":                   {(*simulation).Stop, link.Failed, "not running"},
		"never stopped":          {func(*simulation) {}, link.Failed, "old daemon still runs"},
		"out of sight": {
			func(s *simulation) { anew(4505, 4506)(s); s.Sockets.Read = false }, link.Unverified, "Cannot tell",
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := simulate(linktest.Failover)
			before := newSituation(s.Observation)
			c.restarted(s)
			end := s.engine(t.TempDir()).verifyRestart(t.Context(), before)
			if end.outcome != c.want || !strings.Contains(end.message, c.words) {
				t.Errorf("%s: want %s with %q, got %+v", name, c.want, c.words, end)
			}
		})
	}
}
