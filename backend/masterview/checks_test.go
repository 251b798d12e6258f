package masterview

import (
	"fmt"
	"io/fs"
	"strings"
	"testing"

	"saltlink/backend/link"
	"saltlink/internal/list"
	"saltlink/probes/bus"
	"saltlink/probes/master"
	"saltlink/probes/saltlog"
)

func codesOf(h Health) string {
	return strings.Join(list.Map(h.Findings, func(f link.Finding) string { return string(f.Code) }), " ")
}

func TestWhatAMastersCheckFinds(t *testing.T) {
	logs := func(kind saltlog.Kind, id string) func(*signs) {
		return func(s *signs) { s.logged = append(s.logged, saltlog.Entry{Kind: kind, Minion: id}) }
	}
	for name, c := range map[string]struct {
		change func(*signs)
		want   string
	}{
		"healthy": {func(*signs) {}, "ok "},
		"dead": {func(s *signs) {
			s.requests, s.publisher = master.Result{Failure: master.Refused}, master.Result{Failure: master.Refused}
			s.service.Listening, s.bus = nil, bus.Answer{}
		}, "critical master-down"},
		"frozen hides its symptoms": {func(s *signs) {
			s.requests, s.publisher = master.Result{Failure: master.NoGreeting},
				master.Result{Failure: master.NoGreeting}
			s.events.Failure = bus.Timeout
		}, "critical master-unresponsive"},
		"in another network namespace": {func(s *signs) {
			s.requests, s.publisher = master.Result{Failure: master.Refused}, master.Result{Failure: master.Refused}
			s.service.Listening = nil
		}, "unknown cannot-tell"},
		"publisher": {func(s *signs) {
			s.publisher = master.Result{Failure: master.NoGreeting}
		}, "critical publisher-stalled"},
		"event bus":      {func(s *signs) { s.events.Failure = bus.Timeout }, "critical event-bus-stalled"},
		"full job cache": {func(s *signs) { s.jobs.Cache.Fault = "no space" }, "critical disk-full"},
		"hung cache":     {func(s *signs) { s.has.Cache.Problem = "it does not answer" }, "unknown cannot-tell"},
		"at its limit":   {func(s *signs) { s.has.OpenFiles = 1000 }, "critical out-of-descriptors"},
		"a low limit": {func(s *signs) {
			for i := range 300 {
				s.keys.Accepted = append(s.keys.Accepted, fmt.Sprint("web", i))
			}
		}, "warning out-of-descriptors"},
		"another key, while the minion is connected": {logs(saltlog.KeyDenied, "a"), "warning duplicate-id"},
		"another key, while it is away":              {logs(saltlog.KeyDenied, "b"), "warning key-rejected"},
		"a return that was tried again":              {logs(saltlog.SecondReturn, "a"), "ok "},
		"a second return and a second socket": {func(s *signs) {
			logs(saltlog.SecondReturn, "a")(s)
			s.service.Sockets = append(s.service.Sockets, socket(9, 1))
		}, "warning duplicate-id"},
		"old minion":  {logs(saltlog.MinionTooOld, "b"), "warning version-mismatch"},
		"clock":       {logs(saltlog.RequestExpired, "b"), "warning clock-skew"},
		"pending key": {func(s *signs) { s.keys.Pending = []string{"new"} }, "warning key-pending"},
		"not root":    {func(s *signs) { s.logProblem = fs.ErrPermission }, "unknown needs-privilege"},
	} {
		s := signs{facts: scene([]int{1, 2}, socket(1, 1))}
		s.requests.Answered, s.publisher.Answered, s.has.FileLimit = true, true, 1024
		c.change(&s)
		s.view = judge(s.facts)
		if h := s.verdict(); string(h.Status)+" "+codesOf(h) != c.want {
			t.Errorf("%s: want %q, got %+v", name, c.want, h)
		}
	}
}
