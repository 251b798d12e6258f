package action

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"saltlink/backend/attach"
	"saltlink/backend/diagnose"
	"saltlink/backend/link"
	"saltlink/probes/master"
	"saltlink/probes/release"
)

// fate is what becomes of a minion that tries a master.
type fate int

const (
	// connects: each end was shown to accept the other.
	connects fate = iota
	// mayConnect: the master is there, and could not be shown to be safe.
	mayConnect
	// passes: no connection can be made, so the minion goes on to the next.
	passes
	// mayPass: the master is silent now. The minion goes on after a time-out, unless the master wakes, unrehearsed.
	mayPass
	// strands: the minion would stay there with no link, or exit.
	strands
)

// prospect is a fate with its reason, and what would mend it.
type prospect struct {
	fate         fate
	why, instead string
}

func unproven(why string, args ...any) prospect {
	return prospect{fate: mayConnect, why: fmt.Sprintf(why, args...)}
}

func stranding(instead, why string, args ...any) prospect {
	return prospect{strands, fmt.Sprintf(why, args...), instead}
}

func (p prospect) lands() bool    { return p.fate != passes && p.fate != mayPass }
func (p prospect) safe() bool     { return p.lands() && p.fate != strands }
func (p prospect) doubtful() bool { return p.fate == mayConnect || p.fate == mayPass }

// prospectOf judges a master by its name, which is where a new connection would go.
func (s situation) prospectOf(index int) prospect {
	m := s.Masters[index]
	if m.Invalid != "" {
		return stranding("Correct it in the config.", "%s is an entry that Salt cannot use: %s", m.Entry, m.Invalid)
	}
	if m.Probe == nil {
		return unproven("%s could not be probed", m.Entry)
	}
	silent := fmt.Sprintf("%s does not answer (%s)", m.Entry, diagnose.Trouble(*m.Probe))
	switch m.Probe.Failure {
	case "":
		return s.rehearsedProspect(m)
	case master.Refused, master.ConnectTimeout, master.NoRoute:
		return s.passing(passes, silent)
	case master.NoSuchName, master.LookupTimeout:
		if s.Config.Link.MasterType == "distributed" {
			return stranding("Correct the name.", "%s, and a distributed minion waits for a name for ever", silent)
		}
		return prospect{fate: passes, why: silent}
	case master.TLS, master.NotProbed:
		return unproven("%s could not be probed (%s)", m.Entry, diagnose.Trouble(*m.Probe))
	default:
		return s.passing(mayPass, silent)
	}
}

func (s situation) passing(usual fate, why string) prospect {
	hangs := release.WaitsForEver
	if usual == passes {
		hangs = release.DialsForEver
	}
	if s.Mode() == link.ModeFailover && s.SaltHas(hangs) {
		return stranding("", "%s, and over %s the minion would never go on to another", why, s.Config.Link.Transport)
	}
	return prospect{fate: usual, why: why}
}

func (s situation) rehearsedProspect(m link.MasterFacts) prospect {
	const see = "`saltlink check --deep` tells what to do."
	_, attached := s.attachment.To(m.Entry)
	// A new link may end failing requests, as it does where the daemon has a wrong session key.
	fault, faulty := s.pathFault(m.Entry)
	if faulty && fault.Code != link.CodeRequestsFailing {
		return stranding(fault.Remedy, "jobs from %s would not come back (%s). %s",
			m.Entry, fault.Code, strings.TrimSuffix(fault.Evidence[0], "."))
	}
	switch r, options := m.Rehearsal, s.Config.Link; {
	case r == nil:
		return unproven("authentication with %s could not be tested", m.Entry)
	case r.Key == master.KeyRejected:
		return stranding(see, "%s has rejected this minion's key, and the minion would exit there", m.Entry)
	case !slices.Contains([]master.Trust{master.Trusted, master.TrustFirstUse, master.TrustUnknown, ""}, r.Trust):
		return stranding(see, "the minion would not accept the key of %s (%s), and would have no master",
			m.Entry, r.Trust)
	case r.Key == master.KeyPending && options.AutosignGrains:
		return unproven("%s calls this minion's key pending, though it may accept it by its grains", m.Entry)
	case r.Key == master.KeyPending:
		return stranding("Accept it on that master with salt-key first.",
			"this minion's key is pending on %s, and the minion would wait there with no master", m.Entry)
	case r.Key == master.KeyFull || r.Key == master.KeyBadAlgorithm || r.Key == master.KeyBadProtocol:
		return stranding(see, "%s would not authenticate the minion (%s)", m.Entry, r.Detail)
	case !r.WouldConnect():
		return unproven("authentication with %s could not be tested (%s)", m.Entry, cmp.Or(r.Detail, "no verdict"))
	case r.OnlyProtocol != 0 && !s.speaks(r.OnlyProtocol):
		return unproven("%s takes only protocol %d, and the daemon's release is not known", m.Entry, r.OnlyProtocol)
	case attach.SubscribesAt(s.Observation, m) != r.PublishPort:
		return stranding("Give all masters one publish port.",
			"%s publishes on port %d, and the minion would subscribe to its own publish_port, %d",
			m.Entry, r.PublishPort, options.PublishPort)
	case faulty:
		return unproven("the minion's requests to %s fail, and may fail on a new connection too", m.Entry)
	case r.PublishPort != options.PublishPort && s.startsAliveJob() && !attached && options.AliveInterval > 0:
		return unproven("%s publishes on port %d and Salt's alive check looks for %d, so it will drop that connection",
			m.Entry, r.PublishPort, options.PublishPort)
	}
	return prospect{fate: connects}
}

// speaks tells that the daemon is attached to a master which takes no other protocol.
func (s situation) speaks(protocol int) bool {
	return slices.ContainsFunc(s.Masters, func(m link.MasterFacts) bool {
		_, attached := s.attachment.To(m.Entry)
		return attached && m.Rehearsal != nil && m.Rehearsal.OnlyProtocol == protocol
	})
}

func (s situation) startsAliveJob() bool {
	return !s.SaltHas(release.RunsNoAliveJob) &&
		(s.Config.Link.AliveInterval > 0 || s.SaltHas(release.StartsAliveJobUnasked))
}

func (p prospect) refusal(lead string) *link.Refusal {
	return refuse(lead+"Not safe: "+p.why+".",
		cmp.Or(p.instead, "Bring it back first, or run `saltlink failover --to MASTER` for another."))
}
