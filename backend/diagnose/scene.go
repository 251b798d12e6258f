package diagnose

import (
	"fmt"
	"net/netip"
	"slices"
	"time"

	"saltlink/backend/attach"
	"saltlink/backend/link"
	"saltlink/internal/list"
	"saltlink/probes/master"
	"saltlink/probes/sockets"
)

// scene is an observation with what every rule would otherwise work out again.
type scene struct {
	link.Observation
	mode       link.Mode
	attachment attach.Attachment
	// masters holds the configured masters, then any other that the daemon is attached to.
	masters []masterScene
	// flap is nil unless one is going on.
	flap *liveFlap
	// start is the daemon's step of the job path.
	start proof
	// found holds the findings of the rules that have run.
	found []link.Finding
}

// masterScene is one master, as this minion meets it.
type masterScene struct {
	link.MasterFacts
	name string
	// link is nil unless the daemon is attached to it.
	link *attach.Link
	// reached is the probe of the address that the daemon uses: that of its link, else the one that the name leads to.
	reached link.Probed
	// stale tells that the link's local address is gone.
	stale bool
	// These are its steps of the job path.
	publisher, subscription, returns proof
}

func newScene(o link.Observation) *scene {
	s := &scene{Observation: o, mode: o.Mode(), attachment: attach.Of(o)}
	for _, facts := range o.Masters {
		s.masters = append(s.masters, s.meet(facts.Entry, facts))
	}
	for _, l := range s.attachment.Links {
		if l.Master == attach.Unlisted {
			s.masters = append(s.masters, s.meet(l.Name, link.MasterFacts{RequestPort: int(l.Request.Port())}))
		}
	}
	for i, m := range s.masters {
		m.publisher, m.subscription, m.returns = s.publishing(m), s.subscribed(m), s.returning(m)
		s.masters[i] = m
	}
	s.flap, s.start = s.currentFlap(), s.canStart()
	return s
}

func (s *scene) meet(name string, facts link.MasterFacts) masterScene {
	m := masterScene{MasterFacts: facts, name: name, reached: facts.Probed}
	l, attached := s.attachment.To(name)
	if !attached {
		return m
	}
	m.link, m.stale = &l, s.Sockets.Gone(l.Socket.Local.Addr())
	if facts.Probe == nil || facts.Probe.Address != l.Request.Addr().String() {
		m.reached = link.Probed{Pings: facts.Pings}
		held, found := list.Find(s.Held, func(h link.HeldFacts) bool { return h.Address == l.Request })
		if found {
			m.reached = held.Probed
		}
	}
	if other := s.unloaded(m); other != "" {
		probe := *m.reached.Probe
		probe.Failure, probe.Detail = master.NotProbed,
			fmt.Sprintf("the config now has %s than the daemon uses, with which %s", other, Trouble(probe))
		m.reached.Probe = &probe
	}
	return m
}

// unloaded names the edit of the config that led the probe of an attached master astray,
// so that its failure says nothing of the link.
func (s *scene) unloaded(m masterScene) string {
	onOldPort := func(socket sockets.Socket) bool {
		other := socket.Remote.Addr() == m.link.Request.Addr() && socket.Remote != m.link.Socket.Remote
		return other && socket.State == sockets.Established && s.ownerOf(socket) == ownerDaemon &&
			!attach.IsRequest(s.Observation, socket) && !attach.OnBus(s.Observation, socket)
	}
	switch {
	case m.failed(master.OtherTransport) && len(s.EditedFiles("transport")) > 0:
		return "another transport"
	case m.answers() == link.No && !m.link.SignedIn && len(s.EditedFiles("master", "master_port")) > 0 &&
		slices.ContainsFunc(s.Sockets.Sockets, onOldPort):
		return "another request port"
	default:
		return ""
	}
}

// answers tells whether the master answers where the daemon meets it.
func (m masterScene) answers() link.Answer {
	if probe := m.reached.Probe; sent(probe) {
		return link.AnswerOf(probe.Answered)
	}
	return link.Unsure
}

func (m masterScene) failed(ways ...master.Failure) bool {
	return m.reached.Probe != nil && slices.Contains(ways, m.reached.Probe.Failure)
}

func (m masterScene) loggedAs(logged string) bool {
	return logged == m.Host ||
		slices.ContainsFunc(m.Addresses, func(address netip.Addr) bool { return address.String() == logged })
}

func (m masterScene) live() bool { return m.link != nil && !m.dead() && m.answers() == link.Yes }

func (m masterScene) spare() bool { return m.link == nil && m.answers() == link.Yes }

func (m masterScene) dead() bool {
	return m.link != nil && (m.answers() == link.No || m.publisher.broken() || m.subscription.broken())
}

func (s *scene) mastersWhere(keep func(masterScene) bool) []masterScene {
	return list.Where(s.masters, keep)
}

func names(masters []masterScene) []string {
	return list.Map(masters, func(m masterScene) string { return m.name })
}

// absent tells that there is no minion to diagnose.
func (s *scene) absent() bool {
	return s.Unreachable != "" || (s.Process.Daemon == nil && !s.Config.Found)
}

func (s *scene) down() bool { return s.Process.Daemon == nil && s.attachment.Known }

func (s *scene) adrift() bool {
	return s.Process.Daemon != nil && s.attachment.Known && len(s.attachment.Links) == 0 && s.mode != link.ModeDisabled
}

// weigh gives the severity of a master's fault: critical when it leaves the minion with no working link.
func (s *scene) weigh(m masterScene) link.Severity {
	others := s.mastersWhere(func(other masterScene) bool { return other.name != m.name })
	spare := slices.ContainsFunc(others, func(other masterScene) bool {
		return (other.link != nil && !other.dead() && !other.returns.broken()) ||
			(!s.attachment.Known && other.answers() != link.No)
	})
	standby := m.link == nil && len(s.attachment.Links) > 0
	if spare || standby || s.down() {
		return link.Warning
	}
	return link.Critical
}

func (s *scene) faultOf(m masterScene, fault string, evidence []string) *link.Finding {
	return &link.Finding{Severity: s.weigh(m), Summary: fault + s.consequence(m), Evidence: evidence}
}

// consequence ends a sentence about a master's fault with what it means for this minion.
func (s *scene) consequence(m masterScene) string {
	switch {
	case s.adrift():
		return ". The minion has no master, and receives no jobs."
	case s.down() || !s.attachment.Known:
		return "."
	case s.weigh(m) == link.Critical:
		return ". The minion stays on it, and receives no jobs."
	case s.mode == link.ModeActiveActive:
		return ". The minion still receives jobs from another master."
	default:
		return ". The minion is on another master, and cannot fail over to this one."
	}
}

// past returns the time, or the zero time where the clock has been set back to before it.
func (s *scene) past(at time.Time) time.Time {
	if s.Ahead(at) {
		return time.Time{}
	}
	return at
}

// complaint returns the log's standing error of that kind, if it can be this daemon's.
func (s *scene) complaint(code link.Code) (link.Complaint, bool) {
	for _, complaint := range slices.Backward(s.Recent.Complaints) {
		earlier := s.Process.Daemon != nil && !complaint.At.IsZero() &&
			complaint.At.Before(s.past(s.Process.Daemon.Started).Add(-time.Second))
		if complaint.Code == code && !earlier {
			return complaint, true
		}
	}
	return link.Complaint{}, false
}

func (s *scene) asAdministrator(command string) string {
	switch {
	case s.OS == "windows":
		return "`" + command + "` in a PowerShell run as Administrator"
	case s.Root, s.OS == "": // a log does not tell
		return "`" + command + "`"
	default:
		return "`sudo " + command + "`"
	}
}
