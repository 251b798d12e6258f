package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"saltlink/backend/link"
	"saltlink/probes/master"
)

// dataJustNow is less than a probe waits, so such data was sent while the publisher left the probe unanswered.
const dataJustNow = 3 * time.Second

// publishing proves that the master's publishing process is alive.
func (s *scene) publishing(m masterScene) proof {
	probed := s.PathTo(m.name).Publisher
	probe, age := cmp.Or(probed.Probe, &master.Result{Failure: master.NotProbed}), s.since(probed.At)
	// A watch does not ask a publisher whose data keeps coming.
	if probe.Answered && m.link != nil && m.link.Socket.Health != nil && age > heardLately &&
		m.link.Socket.Health.LastData < age {
		return proven(m.link.Socket.Health.LastData, "The publisher of %s has sent data to the minion", m.name)
	}
	if probe.Answered {
		return proven(age, "The publisher of %s answers a new connection", m.name)
	}
	unsure := !sent(probe)
	// A subscriber sends as it connects, so only what came after that is the publisher's.
	if m.link != nil && m.link.Socket.Health != nil {
		if health := m.link.Socket.Health; health.LastData > 0 && health.LastData <= health.LastSent &&
			(health.LastData < dataJustNow || unsure && health.LastData < heardLately) {
			return proven(health.LastData, "The publisher of %s has sent data to the minion", m.name)
		}
	}
	switch {
	case m.answers() == link.No && (unsure || noConnection(probe)):
		return unproven("%s cannot be asked", m.name)
	case m.PublishProblem != "" || noConnection(probe):
		return doubted(link.CodeMasterUnreachable,
			"The publish port takes no new connection: "+cmp.Or(m.PublishProblem, probe.Detail))
	case unsure:
		return unproven("The publisher has not been asked")
	default:
		return broken(link.CodePublisherStalled, age, "On the publish port of %s, %s", m.name, Trouble(*probe))
	}
}

func noConnection(probe *master.Result) bool {
	return slices.Contains([]master.Failure{master.Refused, master.ConnectTimeout, master.NoRoute}, probe.Failure)
}

func (s *scene) subscribed(m masterScene) proof {
	switch {
	case m.link == nil:
		return unproven("The daemon is not seen to subscribe")
	case m.stale:
		return broken("", 0, "The daemon's socket comes from %s, which this host no longer has",
			m.link.Socket.Local.Addr())
	default:
		return s.hearing(m, m.link.Socket, s.PathTo(m.name).Subscription, link.CodeLinkDropped)
	}
}

func publisherOf(m masterScene) proof { return m.publisher }

const restartMaster = "Restart salt-master on that host: its publishing process is stopped or hung."

var publisherStalled = rule{
	Code: link.CodePublisherStalled,
	step: link.StepPublisher,
	Meaning: "The master answers requests, and its publishing process does not run. No minion of that master " +
		"receives jobs, and Salt's alive check passes.",
	Seen: "The publish port accepts a new connection and stays silent, and the daemon's own socket receives nothing. " +
		"A deep check also asks the masters that the minion is not on.",
	Cure: restartMaster,
	find: fromStep(link.CodePublisherStalled, publisherOf, func(s *scene, m masterScene, f *link.Finding) {
		f.Summary = m.name + " answers requests, but publishes no jobs" + s.consequence(m)
		s.offerFailover(m, f, restartMaster)
	}),
}

// closedPublishPort words a master that answers, and whose publish port takes no new connection.
var closedPublishPort = fromStep(link.CodeMasterUnreachable, publisherOf,
	func(s *scene, m masterScene, f *link.Finding) {
		f.Step = link.StepPublisher
		f.Remedy = "Open that port to this host: jobs come through it. If it is open, restart salt-master there."
		if m.link != nil {
			f.Summary = fmt.Sprintf("The publish port of %s, %d, takes no new connection.",
				m.name, m.link.Socket.Remote.Port())
			return
		}
		f.Severity = s.weigh(m)
		f.Summary = fmt.Sprintf("The publish port of %s, %d, cannot be reached%s",
			m.name, m.PublishPort, s.consequence(m))
	})

var linkDropped = rule{
	Code: link.CodeLinkDropped,
	step: link.StepSubscription,
	Meaning: "The daemon's connection looks established, and its packets no longer reach the master. Most often a " +
		"firewall or NAT has forgotten the idle connection. Salt's alive check passes.",
	Seen: "On Linux, four keepalive probes or retransmits in a row get no answer, while new connections to the " +
		"master do. It is a warning where `tcp_keepalive_cnt` allows fewer probes. Through a proxy, only the " +
		"connection to the proxy is tested.",
	Cure: "Run `saltlink reconnect`. To prevent it, set `tcp_keepalive_idle` below the firewall's idle limit.",
	// What has forgotten one connection has most likely forgotten the other.
	Hides: []link.Code{link.CodeRequestsFailing},
	find: fromStep(link.CodeLinkDropped, func(m masterScene) proof { return m.subscription },
		func(_ *scene, m masterScene, f *link.Finding) {
			f.Summary = "The minion receives no jobs from " + m.name + ". Its connection was dropped on the network."
			if !m.subscription.broken() {
				f.Summary = "The connection to " + m.name + " may have been dropped on the network."
			}
			f.Cure = &link.Request{Action: link.Reconnect, To: m.name}
		}),
}
