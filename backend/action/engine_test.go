package action

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"pgregory.net/rapid"

	"saltlink/backend/history"
	"saltlink/backend/link"
	"saltlink/backend/link/linktest"
	"saltlink/probes/bus"
	"saltlink/probes/master"
)

var (
	failover  = link.Request{Action: link.Failover}
	failback  = link.Request{Action: link.Failback}
	reconnect = link.Request{Action: link.Reconnect}
	confirmed = link.Consent{Confirmed: true}
	reckless  = link.Consent{Confirmed: true, Accept: link.RiskNames()}
)

func to(name string) link.Request { return link.Request{Action: link.Failover, To: name} }

func trouble(name string, masters ...int) func(*simulation) {
	return func(s *simulation) {
		for _, n := range masters {
			troubles[name](s, n)
		}
	}
}

func TestRefusalsHoldWhateverIsAccepted(t *testing.T) {
	const byPort = "master: ['m1.example.com:4506', 'm2.example.com:4516']\nmaster_type: failover\n"
	for _, c := range []struct {
		config  string
		arrange func(*simulation)
		request link.Request
		want    string
	}{
		{linktest.Failover, trouble("pending", 2), failover, "with no master"},
		{linktest.Failover, trouble("rejected", 2), to("m3"), "would exit"},
		{linktest.Failover, trouble("foreign", 2), failover, "would not accept the key"},
		{linktest.Failover, trouble("frozen", 2), to("m2"), "does not answer"},
		{linktest.Failover + "transport: ws\n", trouble("dead", 2), failover, "over ws"},
		{linktest.Failover + "transport: ws\n", trouble("frozen", 2), to("m3"), "over ws"},
		{linktest.Failover + "transport: ws\nrandom_master: true\n", trouble("dead", 1), failover, "over ws"},
		{linktest.Failover + "transport: tcp\n", trouble("dead", 2), failover, "over tcp"},
		{linktest.Failover + "transport: tcp\n",
			func(s *simulation) { s.Salt.Version = ""; s.Fail(2, master.ConnectTimeout) }, to("m3"), "over tcp"},
		{linktest.Failover, trouble("dead", 2, 3), failover, "No other master answers"},
		{linktest.Failover, func(s *simulation) { s.Master(2).PublishProblem = "refused" }, failover, "publish port"},
		{linktest.Failover + "random_master: true\n", trouble("pending", 3), to("m2"), "any master"},
		{linktest.Failover, nil, to("m1.example.com"), "already on"},
		{linktest.Failover, nil, failback, "already on"},
		{linktest.Failover, nil, to("m9"), "not one of"},
		{linktest.Failover, nil, link.Request{Action: link.Failover, From: linktest.Name(2)}, "not on"},
		{linktest.Failover, func(s *simulation) { s.Attach() }, failover, "not connected to a master"},
		{linktest.Failover, func(s *simulation) { s.Stop() }, failover, "not running"},
		{linktest.Failover, func(s *simulation) { s.Process.Daemon.Stopped = true }, failover, "does not answer"},
		{linktest.Failover, func(s *simulation) { s.Sockets.Denied = true }, failover, "sudo"},
		{linktest.Single, nil, failover, "not in failover mode"},
		{linktest.Single, trouble("dead", 1), reconnect, "could not reconnect"},
		{linktest.ActiveActive, nil, failback, "not in failover mode"},
		{byPort, nil, failover, "host:port"},
	} {
		s := simulate(c.config)
		if c.arrange != nil {
			c.arrange(s)
		}
		s.sending = func() error { t.Errorf("%s: an event was sent", c.want); return bus.ErrNotDelivered }
		engine := s.engine(t.TempDir())
		result := engine.Apply(t.Context(), engine.Plan(t.Context(), c.request), reckless, nil)
		if result.Outcome != link.Refused || !strings.Contains(result.Message, c.want) {
			t.Errorf("want a refusal with %q, got %+v", c.want, result)
		}
	}
}

func TestRisksAreNamed(t *testing.T) {
	for _, c := range []struct {
		config  string
		arrange func(*simulation)
		request link.Request
		risks   string
		starts  []int
	}{
		{"", nil, failover, "[]", []int{2}},
		{"", nil, reconnect, "[]", []int{1}},
		{"", trouble("dead", 2), failover, "[]", []int{3}},
		{"", trouble("frozen", 2), failover, "[unverified-target]", []int{3}},
		{"", nil, to("192.0.2.13"), "[via-other-masters]", []int{2, 3}},
		{"master_failback: true\n", nil, failover, "[will-fail-back]", []int{2}},
		{"", func(s *simulation) { s.Edit() }, failover, "[unverified-target]", []int{2}},
	} {
		s := simulate(linktest.Failover + c.config)
		if c.arrange != nil {
			c.arrange(s)
		}
		engine := s.engine(t.TempDir())
		plan := engine.Plan(t.Context(), c.request)
		if len(plan.Risks) > 0 && engine.Apply(t.Context(), plan, confirmed, nil).Outcome != link.Refused {
			t.Errorf("%s: went ahead unaccepted", c.risks)
		}
		result := engine.Apply(t.Context(), plan, reckless, nil)
		if result.Outcome != link.Succeeded || fmt.Sprint(result.Risks) != c.risks ||
			!slices.Equal(s.starts, c.starts) {
			t.Errorf("want %s and start events on %v, got %v and %+v", c.risks, c.starts, s.starts, result)
		}
	}
}

func TestAPlanIsRefusedWhenItNoLongerHolds(t *testing.T) {
	for want, meanwhile := range map[string]func(*simulation, *Engine){
		"now on m3":       func(s *simulation, _ *Engine) { s.Attach(3) },
		"restarted":       func(s *simulation, _ *Engine) { s.Stop() },
		"pending":         func(s *simulation, _ *Engine) { s.Attach(1); trouble("pending", 2)(s) },
		"would now go to": func(s *simulation, _ *Engine) { s.Attach(1); trouble("dead", 2)(s) },
		"read-only":       func(_ *simulation, e *Engine) { e.ReadOnly = true },
		"another action":  func(s *simulation, _ *Engine) { release, _ := lock(s.Config); t.Cleanup(release) },
	} {
		s := simulate(linktest.Failover)
		engine := s.engine(t.TempDir())
		plan := engine.Plan(t.Context(), failover)
		meanwhile(s, engine)
		result := engine.Apply(t.Context(), plan, reckless, nil)
		if result.Outcome != link.Refused || !strings.Contains(result.Message, want) || len(s.starts) > 0 {
			t.Errorf("want a refusal with %q, got %+v", want, result)
		}
	}
}

func TestTheOutcomeIsWhatHappened(t *testing.T) {
	for name, c := range map[string]struct {
		sending func(*simulation) error
		want    link.Outcome
	}{
		"not delivered":   {func(*simulation) error { return bus.ErrNotDelivered }, link.Refused},
		"maybe delivered": {func(*simulation) error { return bus.ErrMaybeDelivered }, link.Unverified},
		"ignored":         {func(*simulation) error { return nil }, link.Failed},
		"stranded":        {func(s *simulation) error { s.Attach(); return nil }, link.Failed},
		"exited":          {func(s *simulation) error { s.Stop(); return nil }, link.Failed},
		"came back":       {func(s *simulation) error { s.Attach(1); return nil }, link.Failed},
		"went further":    {func(s *simulation) error { s.Attach(3); return nil }, link.Elsewhere},
		"out of sight":    {func(s *simulation) error { s.Sockets.Read = false; return nil }, link.Unverified},
		"takes no jobs":   {func(s *simulation) error { s.Attach(2); s.on = 0; return nil }, link.Unverified},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := simulate(linktest.Failover)
			s.sending = func() error { return c.sending(s) }
			engine := s.engine(t.TempDir())
			result := engine.Apply(t.Context(), engine.Plan(t.Context(), failover), confirmed, nil)
			if result.Outcome != c.want {
				t.Errorf("%s: want %s, got %+v", name, c.want, result)
			}
		})
	}
}

func TestOnlyWhatIsMissingFromTheHistoryIsSaidToBe(t *testing.T) {
	for _, c := range []struct {
		usableBefore, usableAfter bool
		want                      string
	}{
		{true, true, ""}, {false, true, ""}, {true, false, "The outcome is not in the history"},
		{false, false, "The action is not in the history"},
	} {
		s, state := simulate(linktest.Failover), filepath.Join(t.TempDir(), "state")
		usable := func(yes bool) (err error) {
			if err = os.RemoveAll(state); err == nil && !yes {
				err = os.WriteFile(state, nil, 0o600)
			}
			return err
		}
		if err := usable(c.usableBefore); err != nil {
			t.Fatal(err)
		}
		s.sending = func() error { s.Attach(2); return usable(c.usableAfter) }
		engine, said := s.engine(t.TempDir()), ""
		engine.Timeline = history.Open(history.Options{StateDir: state})
		result := engine.Apply(t.Context(), engine.Plan(t.Context(), failover), confirmed, func(step link.Step) {
			if start, _, _ := strings.Cut(step.Text, ":"); strings.Contains(start, "history") {
				said = start
			}
		})
		if result.Outcome != link.Succeeded || said != c.want {
			t.Errorf("%+v: it said %q: %+v", c, said, result)
		}
	}
}

// The minion's private order is any that earlier, unrecorded switches could have left.
func TestNoActionStrandsAMinionOrLiesAboutIt(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		var names []string
		for n := range rapid.IntRange(2, 5).Draw(t, "masters") {
			names = append(names, linktest.Name(n+1))
		}
		s := simulate(fmt.Sprintf(
			"master: [%s]\nmaster_type: failover\nmaster_alive_interval: 30\nrandom_master: %t\ntransport: %s\n",
			strings.Join(names, ", "), rapid.Bool().
				Draw(t, "random"), rapid.SampledFrom([]string{"zeromq", "tcp", "ws"}).Draw(t, "transport")))
		s.order, s.on = rapid.Permutation(s.order).Draw(t, "order"), rapid.IntRange(1, len(names)).Draw(t, "on")
		s.Attach(s.on)
		for _, n := range s.configured() {
			if n != s.on && rapid.Bool().Draw(t, "in trouble") {
				troubles[rapid.SampledFrom(slices.Sorted(maps.Keys(troubles))).Draw(t, "trouble")](s, n)
			}
		}
		request := rapid.SampledFrom([]link.Request{
			failover, failback, reconnect, to(rapid.SampledFrom(names).Draw(t, "target")),
		}).Draw(t, "request")
		consent := link.Consent{
			Confirmed: true, Accept: []link.RiskName{link.RiskViaOtherMasters, link.RiskRandomOrder},
		}

		engine := s.engine(dir)
		plan := engine.Plan(t.Context(), request)
		result := engine.Apply(t.Context(), plan, consent, nil)
		switch {
		case s.on == 0:
			t.Fatalf("stranded: %+v", plan)
		case (result.Outcome == link.Refused) != (len(s.starts) == 0):
			t.Fatalf("start events on %v: %+v", s.starts, result)
		case result.Outcome != link.Refused && result.To != linktest.Name(s.on):
			t.Fatalf("it is on m%d: %+v", s.on, result)
		case result.Outcome != link.Refused && plan.To != "" &&
			(result.Outcome == link.Succeeded) != (result.To == plan.To):
			t.Fatalf("the target was %s: %+v", plan.To, result)
		}
	})
}
