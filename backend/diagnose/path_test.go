package diagnose

import (
	"slices"
	"strings"
	"testing"
	"time"

	"saltlink/backend/link"
	. "saltlink/backend/link/linktest" //nolint:revive // the table reads as prose without the prefix
	"saltlink/probes/bus"
	"saltlink/probes/master"
	"saltlink/probes/sockets"
)

// with proves the path of each link, and then makes the change.
func with(change func(*Scene)) func(*Scene) { return func(s *Scene) { change(s.Prove()) } }

func subscription(s *Scene) *sockets.Health { return s.Sockets.Sockets[0].Health }
func requests(s *Scene) *sockets.Health     { return s.Sockets.Sockets[1].Health }

func logs(s *Scene, code link.Code, ago time.Duration, line string) {
	s.Recent.Failures = append(s.Recent.Failures, link.Complaint{Code: code, At: s.At.Add(-ago), Line: line})
}

// refusal is a request that the master refused 20 s ago, on a socket that has been idle since.
func refusal(s *Scene) {
	logs(s, link.CodeRequestsFailing, 20*time.Second, "message authentication failed")
	requests(s).LastData, requests(s).LastSent = 20*time.Second, 20*time.Second
}

// failedAfterALink is a request that failed 20 s ago, when the link was so old.
func failedAfterALink(line string, age time.Duration) func(*Scene) {
	return with(func(s *Scene) {
		refusal(s)
		failure := &s.Recent.Failures[0]
		failure.Line = line
		s.Recent.Events = []link.Event{{Kind: link.EventConnected, At: failure.At.Add(-age)}}
	})
}

// roundTripAfter is a round trip that came back so long after a request timed out.
func roundTripAfter(delay, logPrecision time.Duration) func(*Scene) {
	return with(func(s *Scene) {
		failed := s.At.Truncate(time.Second).Add(-1500 * time.Millisecond)
		logs(s, link.CodeRequestsFailing, s.At.Sub(failed.Truncate(logPrecision)), "Request timed out while")
		requests(s).LastData, requests(s).LastSent = time.Second, time.Second
		s.RoundTrip, s.RoundTripAt = &bus.Answer{Answered: true}, failed.Add(delay)
	})
}

var pathCases = []verdictCase{
	{name: "proven", config: Failover, status: ok, change: with(func(*Scene) {})},
	{"dropped link", Failover, with(func(s *Scene) { s.Drop(1) }), critical, texts("critical link-dropped"),
		texts("4 packets", "reconnect", "says connected")},
	{"both connections dropped", Single, with(func(s *Scene) {
		s.Drop(1)
		requests(s).Unanswered, s.Path(1).Requests.Silent = 4, true
	}), critical, texts("critical link-dropped"), nil},
	{"one of two links dropped", ActiveActive, with(func(s *Scene) { s.Drop(1) }), warning,
		texts("warning link-dropped"), nil},
	{"dropped, and few probes are allowed", Single, with(func(s *Scene) { s.Drop(1); subscription(s).Unanswered = 2 }),
		warning, texts("warning link-dropped"), texts("may have been")},
	{"dropped, as the kernel's own probes show", Single,
		func(s *Scene) { s.Sockets.Sockets[0].Health = &sockets.Health{Unanswered: 6} }, critical,
		texts("critical link-dropped"), nil},
	{name: "a probe under way", config: Single, status: ok,
		change: with(func(s *Scene) { subscription(s).Unanswered = 1 })},
	{name: "an answer after the silence", config: Single, status: ok,
		change: with(func(s *Scene) { s.Drop(1); subscription(s).Unanswered = 0 })},
	{"a dead master is no dropped link", Single, with(func(s *Scene) {
		s.Drop(1)
		s.Stall(1)
		s.Fail(1, master.NoGreeting)
	}), critical, texts("critical master-unresponsive"), nil},

	{"stalled publisher", Failover, with(func(s *Scene) { s.Stall(1) }), critical, texts("critical publisher-stalled"),
		texts("saltlink failover")},
	{"a frozen master whose request port is full", Failover + tcp,
		with(func(s *Scene) { s.Fail(1, master.ConnectTimeout); s.Stall(1) }), critical,
		texts("critical master-unresponsive"), texts("frozen", "saltlink failover")},
	{"stalled standby", Failover, with(func(s *Scene) { s.Stall(2) }), warning, texts("warning publisher-stalled"),
		texts("cannot fail over")},
	{name: "a slow publisher that sends jobs", config: Single, status: ok,
		change: with(func(s *Scene) { s.Stall(1); subscription(s).LastData = time.Second })},
	{"no new connection to the publisher", Single, with(func(s *Scene) {
		s.Path(1).Publisher.Probe = &master.Result{Failure: master.ConnectTimeout, Detail: "timed out"}
	}), warning, texts("warning master-unreachable"), texts("publish port")},

	{"large packets lost", Single, with(func(s *Scene) {
		s.Path(1).Large.Probe, s.Path(1).Overtaken = &master.Result{Failure: master.NoAnswer}, true
		s.Drop(1)
	}), critical, texts("critical mtu-blackhole"), texts("MTU")},
	{"a large ping that fails for another cause", Single, with(func(s *Scene) {
		s.Path(1).Large.Probe = &master.Result{Failure: master.NoAnswer, Detail: "the connection ended"}
	}), warning, texts("warning requests-failing"), texts("the connection ended")},
	{"requests dropped", Single, with(func(s *Scene) { requests(s).Unanswered, s.Path(1).Requests.Silent = 4, true }),
		critical, texts("critical requests-failing"), texts("reconnect")},
	{"a lost round trip", Single, with(func(s *Scene) { s.RoundTrip = &bus.Answer{Failure: bus.Timeout} }), critical,
		texts("critical requests-failing"), texts("own channel")},
	{"an unanswered test of authentication", Failover, with(func(s *Scene) {
		s.Master(2).Rehearsal = &master.Rehearsal{
			Key: master.KeyUnknown, Probe: master.Result{Failure: master.NoAnswer}, Detail: "no answer came",
		}
	}), warning, texts("warning requests-failing"), texts("no answer came")},
	{"a refused request", Single, with(refusal), critical, texts("critical requests-failing"), texts("clock")},
	{"refused by a master whose clock is ahead", Single,
		with(func(s *Scene) { refusal(s); s.Master(1).Probe.ClockAhead = time.Hour }), critical,
		texts("critical clock-skew"), texts("60 min")},
	{"refused, and only heartbeats since", Single,
		with(func(s *Scene) { refusal(s); requests(s).LastData = time.Second }),
		critical, texts("critical requests-failing"), nil},
	{name: "refused, and answered since", config: Single + tcp, status: ok,
		change: with(func(s *Scene) { refusal(s); requests(s).LastData = time.Second })},
	{name: "refused, and a round trip since", config: Single, status: ok,
		change: with(func(s *Scene) { refusal(s); s.RoundTrip, s.RoundTripAt = &bus.Answer{Answered: true}, s.At })},
	{name: "timed out, and a round trip at once", config: Single, status: ok,
		change: roundTripAfter(5*time.Millisecond, time.Millisecond)},
	{"timed out just after a round trip", Single, roundTripAfter(-5*time.Millisecond, time.Millisecond), critical,
		texts("critical requests-failing"), nil},
	{"the same in a log with whole seconds", Single, roundTripAfter(-5*time.Millisecond, time.Second), critical,
		texts("critical requests-failing"), nil},
	{name: "timed out as the link was replaced", config: ActiveActive, status: ok,
		change: failedAfterALink("Request timed out while", time.Second)},
	{"timed out on the new link", Single, failedAfterALink("Request timed out while", 6*time.Second), critical,
		texts("critical requests-failing"), nil},
	{"refused on the new link at once", Single, failedAfterALink("message authentication failed", time.Second),
		critical, texts("critical requests-failing"), nil},
	{name: "refused long ago", config: Single, status: ok,
		change: with(func(s *Scene) { logs(s, link.CodeRequestsFailing, 6*time.Minute, "timed out") })},

	{"full cache", Single, with(func(s *Scene) { s.Resources.Cache.Fault = "it is full"; s.Drop(1) }), critical,
		texts("critical disk-full", "critical link-dropped"), texts("it is full")},
	{"a quota in the log", Single, with(func(s *Scene) { logs(s, link.CodeDiskFull, time.Minute, "quota exceeded") }),
		critical, texts("critical disk-full"), texts("quota")},
	{name: "and a job since", config: Single, status: ok, change: with(func(s *Scene) {
		logs(s, link.CodeDiskFull, time.Minute, "quota exceeded")
		s.Resources.Cache.Changed = s.At
	})},
	{name: "a disk that was full", config: Single, status: ok,
		change: with(func(s *Scene) { logs(s, link.CodeDiskFull, time.Minute, "No space left on device") })},
	{"a crash with no known cause", Single,
		with(func(s *Scene) { logs(s, link.CodeMinionUnresponsive, time.Minute, "Input/output error") }), critical,
		texts("critical minion-unresponsive"), texts("Input/output error")},
	{"100 descriptors left", Single, with(func(s *Scene) { s.Resources.OpenFiles = 924 }), critical,
		texts("critical out-of-descriptors"), texts("924", "1024")},
	{name: "which is enough for 3006.9", config: Single, status: ok,
		change: with(func(s *Scene) { s.Resources.OpenFiles, s.Salt.Version = 924, "3006.9" })},
	{"an empty key", Single, func(s *Scene) {
		s.Attach().Resources.KeyFault = "minion.pub is empty"
		s.Log(link.CodeKeyRejected, "")
		s.Shallow()
	}, critical, texts("critical minion-key-invalid"), texts("is empty")},
	{"emptied under a live link", Single, func(s *Scene) { s.Resources.KeyFault = "minion.pub is empty" }, warning,
		texts("warning minion-key-invalid"), nil},
}

func TestThePathAndTheVerdictAgree(t *testing.T) {
	for _, c := range allCases() {
		s := Diagnose(c.observe())
		first := slices.IndexFunc(s.Path, func(p link.PathStep) bool { return p.State == link.StepBroken })
		if first >= 0 && s.Status == link.StatusOK {
			t.Errorf("%s: ok, although %+v", c.name, s.Path[first])
		}
		if s.Status == link.StatusCritical && s.Findings[0].Step != "" && first < 0 {
			t.Errorf("%s: no step is broken, although %s", c.name, s.Summary)
		}
		for _, p := range s.Path {
			unproven := p.State == link.StepUnproven
			if len(s.Path)%5 != 0 || p.Detail == "" || unproven != (p.Age == 0) {
				t.Errorf("%s: %+v", c.name, p)
			}
			if unproven && s.Status == link.StatusOK && !strings.Contains(s.Summary, string(p.Step)) {
				t.Errorf("%s: the summary hides that %s is not proven: %s", c.name, p.Step, s.Summary)
			}
		}
	}
}

func TestAWatchGivesNoVerdictBeforeItsFirstProofs(t *testing.T) {
	s := New("3008.4", Single).Attach(1).Prove()
	if got := Diagnose(s.Observation).Summary; strings.Contains(got, "Not proven") {
		t.Errorf("a proven path: %s", got)
	}
	*s.Path(1) = link.PathFacts{Master: Name(1), First: true}
	if got := Diagnose(s.Observation).Status; got != unknown {
		t.Errorf("got %s", got)
	}
}
