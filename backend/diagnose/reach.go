package diagnose

import (
	"cmp"
	"fmt"
	"slices"

	"saltlink/backend/link"
	"saltlink/probes/master"
	"saltlink/probes/sockets"
)

// Trouble says in a few words why a master did not answer, and nothing when it did.
func Trouble(probe master.Result) string {
	if probe.Answered {
		return ""
	}
	return cmp.Or(map[master.Failure]string{
		master.NoSuchName:     "its name does not resolve",
		master.LookupTimeout:  "looking its name up fails or times out",
		master.Refused:        "it refuses connections",
		master.ConnectTimeout: "connecting times out",
		master.NoRoute:        "there is no route to it",
		master.NoGreeting:     "it accepts connections and says nothing",
		master.NoAnswer:       "it accepts connections and answers no request",
		master.OtherTransport: "it speaks another transport",
		master.NotSalt:        "what answers there is not a Salt master",
		master.TLS:            "asking it needs the minion's private TLS key",
	}[probe.Failure], probe.Detail, "it could not be probed")
}

var transportMismatch = rule{
	Code:    link.CodeTransportMismatch,
	Meaning: "The master speaks another transport than the minion's `transport`, so they never connect.",
	Seen:    "The request port answers in another transport's protocol.",
	Cure:    "Give this minion the master's `transport`, and restart it." + spareTheMaster,
	Hides:   []link.Code{link.CodeNotConnected},
	find: eachMaster(func(s *scene, m masterScene) *link.Finding {
		if !m.failed(master.OtherTransport) {
			return nil
		}
		theirs := cmp.Or(string(m.reached.Probe.Speaks), "another transport")
		fault := fmt.Sprintf("%s speaks %s while the minion speaks %s", m.name, theirs, s.Config.Link.Transport)
		finding := s.faultOf(m, fault, s.probeEvidence(m))
		if m.reached.Probe.Speaks != "" {
			finding.Remedy = "Set `transport: " + theirs + "` on this minion, and restart it." + spareTheMaster
		}
		return finding
	}),
}

var masterUnreachable = rule{
	Code: link.CodeMasterUnreachable,
	Meaning: "No connection can be made to a master's request port. It is critical when the minion has no other " +
		"working link, and a warning for a standby. `saltlink failover` moves a minion that is stuck on it.",
	Seen: "Connecting is refused, times out, or has no route. The daemon's old socket may still be ESTABLISHED, " +
		"and pass Salt's check. A deep check also tries the publish port of each master that the minion is not " +
		"attached to.",
	Cure:  downOrDropped,
	Hides: []link.Code{link.CodeNotConnected},
	fault: unreachable,
	find: eachMaster(func(s *scene, m masterScene) *link.Finding {
		if m.PublishProblem != "" && m.spare() {
			return &link.Finding{
				Severity: s.weigh(m), Summary: fmt.Sprintf("The publish port of %s, %d, cannot be reached%s",
					m.name, m.PublishPort, s.consequence(m)),
				Evidence: []string{m.name + " answers on its request port.", sentence(m.PublishProblem)},
				Remedy:   "Open that port to this host: jobs come through it.",
			}
		}
		if !m.failed(master.Refused, master.ConnectTimeout, master.NoRoute) {
			return nil
		}
		remedy := downOrDropped
		if m.failed(master.Refused) {
			remedy = fmt.Sprintf("Start salt-master there, or see what rejects port %d.", m.RequestPort)
		}
		return s.silentMaster(m, unreachable, remedy)
	}),
}

const (
	unreachable   = "%s cannot be reached"
	downOrDropped = "Either the master's host is down or packets to it are dropped, which one host cannot tell " +
		"apart: try it from another."
)

var masterUnresponsive = rule{
	Code:    link.CodeMasterUnresponsive,
	Meaning: "A master accepts connections and does not answer, or answers new connections and not the daemon's own.",
	Seen: "A Salt ping gets no answer in time; or it does, while the kernel's retransmits on the daemon's socket, " +
		"or a deep check's round trip over it, get none. A link that a firewall has dropped in silence and a stalled " +
		"publisher both leave only a quiet socket, which no passive test can tell from an idle one.",
	Cure: "For a frozen or overloaded master, look at it, and meanwhile `saltlink failover`. " +
		"For a dropped connection, `saltlink reconnect`, and shorten the keepalive.",
	Hides: []link.Code{link.CodeNotConnected},
	find: eachMaster(func(s *scene, m masterScene) *link.Finding {
		if m.failed(master.NoGreeting, master.NoAnswer, master.NotSalt) {
			return s.silentMaster(m, "%s does not answer",
				"It is frozen or overloaded, or something else holds its port: look at salt-master on that host.")
		}
		return s.quietLink(m)
	}),
}

func (s *scene) silentMaster(m masterScene, fault, remedy string) *link.Finding {
	finding := s.faultOf(m, fmt.Sprintf(fault+" (%s)", m.name, Trouble(*m.reached.Probe)), s.probeEvidence(m))
	finding.Remedy = remedy
	if m.link != nil && s.mode == link.ModeFailover && slices.ContainsFunc(s.masters, masterScene.spare) {
		finding.Remedy = "Move the minion with `saltlink failover`. " + remedy
		finding.Cure = &link.Request{Action: link.Failover}
	}
	return finding
}

// unansweredLimit is how many retransmits or keepalive probes in a row mean more than a lossy path.
const unansweredLimit = 4

// quietLink finds a link that is dead although its master answers new connections.
func (s *scene) quietLink(m masterScene) *link.Finding {
	if !m.live() {
		return nil
	}
	unanswered := s.unanswered(m)
	finding := &link.Finding{
		Severity: link.Warning, Summary: m.name + " answers new connections, and not the minion's own.",
		Evidence: lines(describe(m.link), s.saltsOpinion(m)), Cure: &link.Request{Action: link.Reconnect, To: m.name},
		Remedy: "Either a firewall has dropped the idle connection or the master has stalled on it. " +
			"`saltlink reconnect` cures the first; if other minions are deaf too, it is the second.",
	}
	// A master that no longer accepts the key leaves the daemon's request unanswered too.
	lostTrip := answerOf(s.RoundTrip) == link.No && s.keyOf(m) != link.KeyPending && s.keyOf(m) != link.KeyRejected
	if lostTrip {
		finding.Evidence = append(finding.Evidence, "A request over the daemon's own channel did not come back.")
	}
	switch {
	case unanswered >= unansweredLimit || (lostTrip && unanswered > 0):
		finding.Severity = s.weigh(m)
		finding.Evidence = append(finding.Evidence,
			fmt.Sprintf("The kernel has sent %d times on the daemon's socket with no answer.", unanswered))
	case !lostTrip:
		return nil
	}
	return finding
}

func (s *scene) unanswered(m masterScene) uint32 {
	var most uint32
	for _, socket := range s.Sockets.Sockets {
		toMaster := socket.Remote == m.link.Socket.Remote || socket.Remote == m.link.Request
		// the daemon may keep sockets from an address that has gone
		current := socket.Local.Addr() == m.link.Socket.Local.Addr()
		if toMaster && current && s.ownerOf(socket) == ownerDaemon && socket.State == sockets.Established &&
			socket.Health != nil {
			most = max(most, socket.Health.Unanswered)
		}
	}
	return most
}

func (s *scene) probeEvidence(m masterScene) []string {
	probe := m.reached.Probe
	place := cmp.Or(probe.Address, m.name)
	return lines(
		sentence(fmt.Sprintf("Probe of %s port %d: %s", place, m.RequestPort, cmp.Or(probe.Detail, Trouble(*probe)))),
		describe(m.link), s.saltsOpinion(m),
	)
}
