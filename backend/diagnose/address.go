package diagnose

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"saltlink/backend/attach"
	"saltlink/backend/link"
	"saltlink/internal/list"
	"saltlink/probes/master"
	"saltlink/probes/release"
)

var staleAddress = rule{
	Code: link.CodeStaleAddress,
	step: link.StepSubscription,
	Meaning: "This host's address has changed, and the connection still uses the old one. The minion receives no " +
		"jobs, but the socket stays ESTABLISHED and passes Salt's check.",
	Seen:  "The local address of the daemon's socket is on none of the host's interfaces. This is conclusive.",
	Cure:  "Run `saltlink reconnect`. It needs no restart.",
	Hides: []link.Code{link.CodeMasterUnresponsive, link.CodeRequestsFailing},
	find: eachMaster(func(s *scene, m masterScene) *link.Finding {
		if !m.stale {
			return nil
		}
		old := m.link.Socket.Local.Addr()
		current := list.Where(s.Sockets.Addresses, netip.Addr.IsGlobalUnicast)
		return &link.Finding{
			Severity: link.Critical,
			Summary: fmt.Sprintf("The minion receives no jobs: this host's address has changed. The connection to %s "+
				"comes from %s, which this host no longer has.",
				m.name, old),
			Evidence: lines(describe(m.link), "This host's addresses: "+addressList(current)+".", s.saltsOpinion(m)),
			Cure:     &link.Request{Action: link.Reconnect},
		}
	}),
}

var dnsFailure = rule{
	Code: link.CodeDNSFailure,
	step: link.StepAuthentication,
	Meaning: "A master's name does not resolve. An open connection still works, but Salt's alive check has no " +
		"effect, and the next connection fails.",
	Seen: "Looking the name up fails or times out. saltlink reads the hosts file and asks DNS; " +
		"on Linux it does not see names that only another name service knows.",
	Cure:  "Correct the name in DNS or the hosts file, or its spelling in the config. Salt tries again by itself.",
	Hides: []link.Code{link.CodeNotConnected},
	fault: unresolved,
	find: eachMaster(func(s *scene, m masterScene) *link.Finding {
		if m.Probe == nil || (m.Probe.Failure != master.NoSuchName && m.Probe.Failure != master.LookupTimeout) {
			return nil
		}
		evidence := lines(sentence(cmp.Or(m.Probe.Detail, Trouble(*m.Probe))), describe(m.link))
		finding := s.faultOf(m, fmt.Sprintf(unresolved, m.Host), evidence)
		if m.link != nil {
			finding.Severity = link.Warning
			finding.Summary = "The name " + m.Host +
				" no longer resolves. Jobs still arrive, but the minion cannot reconnect."
		}
		return finding
	}),
}

const unresolved = "The name %s does not resolve"

var masterMoved = rule{
	Code: link.CodeMasterMoved,
	step: link.StepAuthentication,
	Meaning: "A master's name now resolves to a new address, and the minion still uses the old one. It is critical " +
		"when the old address is dead.",
	Seen: "The daemon is connected, or tries to connect, to an address that the name does not resolve to. If the old " +
		"address refuses connections, there is no socket to see. The daemon may then only be between two attempts, " +
		"and the finding says so.",
	Cure:  "Run `saltlink reconnect`, which makes the minion look the name up again.",
	Hides: append([]link.Code{link.CodeMasterUnreachable, link.CodeMasterUnresponsive}, ofSilence...),
	find: eachMaster(func(s *scene, m masterScene) *link.Finding {
		if _, err := netip.ParseAddr(m.Host); err == nil || len(m.Addresses) == 0 {
			return nil
		}
		finding := &link.Finding{
			Evidence: []string{fmt.Sprintf("%s resolves to %s.", m.Host, addressList(m.Addresses))},
			Cure:     &link.Request{Action: link.Reconnect, To: m.name},
		}
		if m.link != nil {
			return s.movedUnderLink(m, finding)
		}
		return s.movedAndLost(m, finding)
	}),
}

func (s *scene) movedUnderLink(m masterScene, finding *link.Finding) *link.Finding {
	old := m.link.Socket.Remote.Addr()
	if slices.Contains(m.Addresses, old) {
		return nil
	}
	finding.Severity = link.Warning
	finding.Summary = fmt.Sprintf("%s now resolves to %s. The minion still uses %s.",
		m.name, m.Addresses[0], old)
	finding.Evidence = append(finding.Evidence, lines(describe(m.link), s.saltsOpinion(m))...)
	if m.answers() == link.No {
		finding.Severity = s.weigh(m)
		finding.Evidence = append(finding.Evidence,
			fmt.Sprintf("%s does not answer: %s.", old, Trouble(*m.reached.Probe)))
	}
	return finding
}

// movedAndLost handles a daemon with no link to a master that answers at its present address.
func (s *scene) movedAndLost(m masterScene, finding *link.Finding) *link.Finding {
	if s.daemon() == nil || !s.attachment.Known || s.mode == link.ModeFailover || m.answers() != link.Yes {
		return nil
	}
	finding.Severity = s.weigh(m)
	for _, socket := range s.Sockets.Sockets {
		if s.ownerOf(socket) == ownerDaemon && slices.Contains(m.Addresses, socket.Remote.Addr()) {
			return nil
		}
	}
	if old, seen := s.oldAddress(m); seen {
		finding.Summary = fmt.Sprintf("%s now resolves to %s. The minion keeps trying %s, and receives no jobs.",
			m.name, m.Addresses[0], old)
		return finding
	}
	stuck := s.adrift() && s.Loop != nil && s.Loop.Listed && s.SaltHas(release.RedialsOldAddress) && !s.aliveCheckRuns()
	if !stuck || slices.ContainsFunc(s.found, isCritical) {
		return nil
	}
	finding.Summary = m.name + " answers, but the minion does not try to connect. Its address has changed, or it has " +
		"only just come back."
	finding.Evidence = append(finding.Evidence,
		"The daemon has been connected before, and now holds no socket to that address.",
		"It runs no alive check, so it never looks the name up again.")
	finding.Remedy = "Check again in 15 s. If the minion is still not connected, run `saltlink reconnect`."
	return finding
}

// oldAddress returns where the daemon is seen to dial, or where the name led earlier.
func (s *scene) oldAddress(m masterScene) (netip.Addr, bool) {
	for _, socket := range s.dialling() {
		address, port := socket.Remote.Addr(), int(socket.Remote.Port())
		others := slices.ContainsFunc(s.Masters, func(other link.MasterFacts) bool {
			return other.Entry != m.Entry && attach.Leads(other, address)
		})
		if !others && (port == m.RequestPort || port == s.Config.Link.PublishPort) {
			return address, true
		}
	}
	if len(m.Former) > 0 {
		return m.Former[len(m.Former)-1], true
	}
	return netip.Addr{}, false
}

func addressList(addresses []netip.Addr) string {
	return cmp.Or(strings.Join(list.Map(addresses, netip.Addr.String), ", "), "none")
}
