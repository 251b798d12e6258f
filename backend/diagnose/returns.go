package diagnose

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"saltlink/backend/attach"
	"saltlink/backend/link"
	"saltlink/probes/master"
	"saltlink/probes/release"
	"saltlink/probes/sockets"
)

const (
	// leastSkew is well above the whole seconds in which a master tells its time.
	leastSkew = 5 * time.Second
	// requestTime is how long before its failure is logged a request may have been sent.
	requestTime = 90 * time.Second
	// leastTimeout is the shortest time that Salt gives a request by default.
	leastTimeout = 5 * time.Second
)

// returning proves that the daemon's requests get answers, large ones too.
func (s *scene) returning(m masterScene) proof {
	facts, own := s.PathTo(m.name), proof{}
	large, age := facts.Large.Probe, s.since(facts.Large.At)
	if socket, found := s.requestSocket(m); found && m.link != nil && !s.SaltHas(release.ConnectsForEachRequest) {
		own = s.hearing(m, socket, facts.Requests, link.CodeRequestsFailing)
	}
	failure, logged := s.failedRequest(m)
	switch {
	case m.answers() == link.No:
		return broken("", s.since(m.reached.At), "%s answers no request", m.name)
	case large != nil && large.Failure == master.NoAnswer && facts.Overtaken:
		return broken(link.CodeMTUBlackhole, age, "A ping of 10 KB got no answer in three tries")
	case own.code != "":
		return own
	case logged:
		return broken(s.refusalCode(m), s.since(failure.At), "The log says: %s", failure.Line)
	case m.link != nil && answerOf(s.RoundTrip) == link.No:
		return broken(s.refusalCode(m), s.since(s.RoundTripAt),
			"A request over the daemon's own channel did not come back")
	case m.Rehearsal != nil && m.Rehearsal.Key == master.KeyUnknown && sent(&m.Rehearsal.Probe):
		return doubted(link.CodeRequestsFailing, "A test of authentication failed: "+m.Rehearsal.Detail)
	case sent(large) && !large.Answered && m.answers() == link.Yes && !m.reached.Since.After(facts.Large.At):
		return doubted(link.CodeRequestsFailing, "A ping of 10 KB failed: "+large.Detail)
	case m.link == nil:
		return unproven("The daemon is not seen to make requests")
	case large != nil && large.WantsCertificate && answerOf(s.RoundTrip) == link.Yes:
		return proven(s.since(s.RoundTripAt), "%s answers a request over the daemon's own channel", m.name)
	case large != nil && large.WantsCertificate:
		return unproven("%s takes requests only with a TLS certificate, which needs the minion's private key", m.name)
	case large == nil || !large.Answered:
		return unproven("No large request has been answered")
	case answerOf(s.RoundTrip) == link.Yes:
		return proven(age, "%s answers a large request, and one over the daemon's own channel", m.name)
	default:
		return proven(age, "%s answers a large request, and none of the daemon's is seen to fail", m.name)
	}
}

// sent tells that a probe was made, so that its outcome is the master's.
func sent(probe *master.Result) bool {
	return probe != nil && probe.Failure != master.NotProbed && probe.Failure != master.TLS
}

func (s *scene) requestSocket(m masterScene) (sockets.Socket, bool) {
	if m.link != nil {
		return attach.RequestSocket(s.Observation, *m.link)
	}
	index := slices.IndexFunc(s.Sockets.Sockets, func(socket sockets.Socket) bool {
		return s.ownerOf(socket) == ownerDaemon && s.masterAt(socket, roleRequest) == m.name
	})
	if index < 0 {
		return sockets.Socket{}, false
	}
	return attach.RequestSocket(s.Observation, attach.Link{Request: s.Sockets.Sockets[index].Remote})
}

// failedRequest returns the log's latest failed request, if it can have gone to this master and no success followed.
// Salt logs no success, so that is a round trip, or else later data on the daemon's socket.
func (s *scene) failedRequest(m masterScene) (link.Complaint, bool) {
	failure, found := s.Failure(link.CodeRequestsFailing)
	inUse := m.link != nil || s.adrift() || s.mode == link.ModeActiveActive
	if !found || !inUse || m.answers() != link.Yes {
		return failure, false
	}
	if trip := answerOf(s.RoundTrip); trip == link.No || trip == link.Yes && s.RoundTripAt.After(failure.Latest()) {
		return failure, trip == link.No
	}
	// Data near the line is no success: it is the answer that was refused, or a new connection's greeting.
	after := failure.Latest().Add(50 * time.Millisecond)
	// The line names no master, so it may be of the link that has been replaced since.
	sentBy := after
	if containsAny(failure.Line, "timed out", "Timeout") {
		sentBy = after.Add(-leastTimeout)
	}
	if s.latestLinkAge() <= s.since(sentBy) {
		return failure, false
	}
	jobRan := s.Resources.Cache.Changed.After(after)
	socket, held := s.requestSocket(m)
	if !held || socket.Health == nil {
		return failure, !jobRan && (m.link != nil || s.adrift())
	}
	asked, answered := s.At.Add(-socket.Health.LastSent), s.At.Add(-socket.Health.LastData).After(after)
	// These releases send heartbeats, which are data too.
	if s.SaltHas(release.AnswersRoundTrip) && s.Config.Link.Transport == string(master.ZeroMQ) {
		answered = answered && jobRan
	}
	return failure, !answered && failure.At.Sub(asked) < requestTime
}

func (s *scene) refusalCode(m masterScene) link.Code {
	if m.reached.Probe != nil && m.reached.Probe.ClockAhead > leastSkew {
		return link.CodeClockSkew
	}
	return link.CodeRequestsFailing
}

func returnsOf(m masterScene) proof { return m.returns }

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

var mtuBlackhole = rule{
	Code: link.CodeMTUBlackhole,
	step: link.StepReturn,
	Meaning: "Small packets pass between the minion and the master, and large ones do not. `test.ping` may return " +
		"while `grains.items` does not. Most often a tunnel has a smaller MTU, and a firewall drops the " +
		"ICMP message that says so.",
	Seen: "Three pings of 10 KB, which the master sends back, get no answer, while a later small one does.",
	Cure: "Lower the MTU of this host's interface, or of its route to the master. Or let ICMP \"fragmentation " +
		"needed\" through the firewalls between them.",
	Hides: []link.Code{link.CodeNotConnected, link.CodeLinkDropped},
	find: fromStep(link.CodeMTUBlackhole, returnsOf, func(_ *scene, m masterScene, f *link.Finding) {
		f.Summary = "Large packets to or from " + m.name + " are lost. Large jobs and returns fail."
	}),
}

var clockSkew = rule{
	Code: link.CodeClockSkew,
	step: link.StepReturn,
	Meaning: "The minion's clock is behind by more than the master's `request_server_ttl`, so its requests " +
		"are refused.",
	Seen: "Requests fail, and the master's clock is ahead. Only a ws master tells its time. " +
		"Over other transports this fault shows as requests-failing.",
	Cure:  "Compare both clocks with a time server, and set the one that is wrong.",
	Hides: []link.Code{link.CodeNotConnected},
	find: fromStep(link.CodeClockSkew, returnsOf, func(_ *scene, m masterScene, f *link.Finding) {
		f.Summary = fmt.Sprintf("%s refuses requests, so jobs do not come back. Its clock is %s ahead of this host's.",
			m.name, link.Span(m.reached.Probe.ClockAhead))
	}),
}

var requestsFailing = rule{
	Code:    link.CodeRequestsFailing,
	step:    link.StepReturn,
	Meaning: "The master answers pings, and the daemon's returns or other requests fail.",
	Seen: "The daemon's request socket gets no answer; a request over its own channel does not come back, and no " +
		"lost packet explains that; or the log has a request that failed in the last 5 minutes, and no success " +
		"since. It is a warning when only a large ping, or a deep check's test of authentication, fails.",
	Cure: "Read the master's log. If it says `expired ttl`, set this host's clock. If the master is overloaded, " +
		"raise its `worker_threads`.",
	Hides: []link.Code{link.CodeNotConnected},
	fault: "The minion's requests to %s fail, so jobs do not come back",
	find: fromStep(link.CodeRequestsFailing, returnsOf, func(s *scene, m masterScene, f *link.Finding) {
		f.Summary = m.name + " answers pings, but jobs do not come back. The minion's requests to it fail."
		if !m.returns.broken() {
			f.Summary = m.name + " answers pings, but not every request. Some jobs may fail."
		}
		if socket, held := s.requestSocket(m); held && m.link != nil && socket.Health != nil &&
			socket.Health.Unanswered > 0 {
			f.Remedy = "Run `saltlink reconnect`: the connection for requests was dropped on the network."
			f.Cure = &link.Request{Action: link.Reconnect, To: m.name}
		}
	}),
}
