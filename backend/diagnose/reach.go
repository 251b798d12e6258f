package diagnose

import (
	"cmp"
	"fmt"
	"slices"

	"saltlink/backend/link"
	"saltlink/probes/master"
	"saltlink/probes/release"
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
		master.NoGreeting:     "it accepts connections but sends nothing",
		master.NoAnswer:       "it accepts connections but answers no request",
		master.OtherTransport: "it uses another transport",
		master.NotSalt:        "what answers there is not a Salt master",
		master.TLS:            "asking it needs the minion's private TLS key",
	}[probe.Failure], probe.Detail, "it could not be probed")
}

var transportMismatch = rule{
	Code:    link.CodeTransportMismatch,
	step:    link.StepAuthentication,
	Meaning: "The master uses another transport than the minion's `transport`, so they never connect.",
	Seen:    "The request port answers in another transport's protocol.",
	Cure:    "Give this minion the master's `transport`, and restart it." + spareTheMaster,
	Hides:   []link.Code{link.CodeNotConnected},
	find: eachMaster(func(s *scene, m masterScene) *link.Finding {
		if !m.failed(master.OtherTransport) {
			return nil
		}
		theirs := cmp.Or(string(m.reached.Probe.Speaks), "another transport")
		fault := fmt.Sprintf("%s uses %s, but the minion uses %s", m.name, theirs, s.Config.Link.Transport)
		if s.Config.Link.TLS && m.reached.Probe.Speaks == "" {
			fault = m.name + " does not use TLS, but the minion does"
		}
		finding := s.faultOf(m, fault, s.probeEvidence(m))
		if m.reached.Probe.Speaks != "" {
			finding.Remedy = "Set `transport: " + theirs + "` on this minion, and restart it." + spareTheMaster
		}
		return finding
	}),
}

var masterUnreachable = rule{
	Code: link.CodeMasterUnreachable,
	step: link.StepAuthentication,
	Meaning: "No connection can be made to a master's request port. It is critical when the minion has no other " +
		"working connection, and a warning for a standby. `saltlink failover` moves a minion that is stuck on it.",
	Seen: "Connecting is refused, times out, or has no route. The daemon's old socket may still be ESTABLISHED, " +
		"and pass Salt's check. It is also a warning when the publish port takes no new connection.",
	Cure:  downOrDropped,
	Hides: ofSilence,
	fault: unreachable,
	find: func(s *scene) []link.Finding {
		return append(eachMaster(unreachableMaster)(s), closedPublishPort(s)...)
	},
}

// ofSilence lists the symptoms of a master that does not answer at all.
var ofSilence = []link.Code{
	link.CodePublisherStalled, link.CodeLinkDropped, link.CodeRequestsFailing, link.CodeNotConnected,
}

func unreachableMaster(s *scene, m masterScene) *link.Finding {
	if m.reached.Probe == nil || !noConnection(m.reached.Probe) || s.stoppedAccepting(m) {
		return nil
	}
	remedy := downOrDropped
	if m.failed(master.ConnectTimeout) && s.Config.Link.Transport == string(master.TCP) {
		remedy += " A frozen salt-master looks the same over tcp."
	}
	if m.failed(master.Refused) {
		remedy = fmt.Sprintf("Start salt-master there, or see what rejects port %d.", m.RequestPort)
	}
	return s.silentMaster(m, unreachable, remedy)
}

// stoppedAccepting tells a frozen master from a host that is down. Over tcp only 5 connections can wait at the
// request port, and 128 at the publish port.
func (s *scene) stoppedAccepting(m masterScene) bool {
	publisher := s.PathTo(m.name).Publisher
	return m.failed(master.ConnectTimeout) && m.link != nil && sent(publisher.Probe) && !publisher.Probe.Answered &&
		!noConnection(publisher.Probe) && s.since(publisher.At) < heardLately
}

const (
	unreachable   = "%s cannot be reached"
	downOrDropped = "The master's host is down, or a firewall drops the packets. Try it from another host."
)

var masterUnresponsive = rule{
	Code:    link.CodeMasterUnresponsive,
	step:    link.StepAuthentication,
	Meaning: "A master accepts connections and does not answer.",
	Seen:    "A Salt ping gets no answer in time. Or connecting times out, and the publish port stays silent.",
	Cure:    "The master is frozen or overloaded. Run `saltlink failover`, then look at the master.",
	Hides:   ofSilence,
	find: eachMaster(func(s *scene, m masterScene) *link.Finding {
		if !m.failed(master.NoGreeting, master.NoAnswer, master.NotSalt) && !s.stoppedAccepting(m) {
			return nil
		}
		return s.silentMaster(m, "%s does not answer",
			"The master is frozen or overloaded, or another program has its port. Look at salt-master on that host.")
	}),
}

func (s *scene) silentMaster(m masterScene, fault, remedy string) *link.Finding {
	finding := s.faultOf(m, fmt.Sprintf(fault+" (%s)", m.name, Trouble(*m.reached.Probe)), s.probeEvidence(m))
	s.offerFailover(m, finding, remedy)
	return finding
}

// offerFailover sets the remedy of a master's fault, after a failover where another master answers.
func (s *scene) offerFailover(m masterScene, finding *link.Finding, remedy string) {
	finding.Remedy = remedy
	if m.link != nil && s.mode == link.ModeFailover && slices.ContainsFunc(s.masters, masterScene.spare) {
		// Salt fails back to any master that answers a ping.
		hold := m.link.Master == 0 && m.answers() == link.Yes && s.Config.Link.Failback &&
			!s.SaltHas(release.RunsNoAliveJob)
		command := "`saltlink failover`"
		if hold {
			command = "`saltlink failover --hold`"
		}
		finding.Remedy = remedy + " To receive jobs again now, run " + command + "."
		finding.Cure = &link.Request{Action: link.Failover, Hold: hold}
	}
}

func (s *scene) probeEvidence(m masterScene) []string {
	probe := m.reached.Probe
	place := cmp.Or(probe.Address, m.name)
	return lines(
		sentence(fmt.Sprintf("Probe of %s port %d: %s", place, m.RequestPort, cmp.Or(probe.Detail, Trouble(*probe)))),
		describe(m.link), s.saltsOpinion(m),
	)
}
