package action

import (
	"slices"
	"strings"
	"testing"

	"saltlink/backend/link"
	"saltlink/backend/link/linktest"
	"saltlink/probes/bus"
	"saltlink/probes/master"
)

func TestAMoveNeedsAWholePath(t *testing.T) {
	loseLarge := func(s *simulation) {
		s.Path(2).Large.Probe, s.Path(2).Overtaken = &master.Result{Failure: master.NoAnswer}, true
	}
	for name, c := range map[string]struct {
		config  string
		arrange func(*simulation)
		request link.Request
		outcome link.Outcome
		words   string
	}{
		"onto a stalled master": {"", func(s *simulation) { s.Stall(2) }, failover, link.Refused, "publisher-stalled"},
		"off one":               {"", func(s *simulation) { s.Stall(1) }, failover, link.Succeeded, "moved"},
		"off one, by chance": {
			"random_master: true\n", func(s *simulation) { s.Stall(1) }, failover, link.Succeeded, "moved",
		},
		"back to the same one": {"", func(s *simulation) { s.Stall(1) }, reconnect, link.Refused, "publisher-stalled"},
		"where large packets are lost": {
			"", loseLarge, failover, link.Refused, "mtu-blackhole",
		},
		"a dropped link": {"", func(s *simulation) { s.Drop(1) }, reconnect, link.Succeeded, "new connection"},
		"a full disk": {
			"", func(s *simulation) { s.Resources.Cache.Fault = "full" }, reconnect, link.Refused, "would not help",
		},
		"a bad key": {"", func(s *simulation) { s.Resources.KeyFault = "empty" }, failover, link.Refused, "key files"},
		"a publisher that stalls meanwhile": {"", func(s *simulation) {
			s.sending = func() error { s.Stall(2); s.try([]int{2}); return nil }
		}, failover, link.Failed, "publisher is broken"},
	} {
		s := simulate(linktest.Failover + c.config)
		s.Prove()
		c.arrange(s)
		engine := s.engine(t.TempDir())
		result := engine.Apply(t.Context(), engine.Plan(t.Context(), c.request), reckless, nil)
		if result.Outcome != c.outcome || !strings.Contains(result.Message, c.words) {
			t.Errorf("%s: got %+v", name, result)
		}
	}
}

func TestFailingRequestsAreARiskAndAReconnectThatLeavesThemHasFailed(t *testing.T) {
	s := simulate(linktest.Failover)
	s.RoundTrip = &bus.Answer{Failure: bus.Timeout}
	engine := s.engine(t.TempDir())
	result := engine.Apply(t.Context(), engine.Plan(t.Context(), reconnect), reckless, nil)
	if result.Outcome != link.Failed || !slices.Equal(result.Risks, []link.RiskName{link.RiskUnverifiedTarget}) {
		t.Errorf("got %+v", result)
	}
}
