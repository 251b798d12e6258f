package action

import (
	"cmp"
	"fmt"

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

func (p prospect) lands() bool    { return p.fate != passes && p.fate != mayPass }
func (p prospect) safe() bool     { return p.lands() && p.fate != strands }
func (p prospect) doubtful() bool { return p.fate == mayConnect || p.fate == mayPass }

// prospectOf judges a master by its name, which is where a new connection would go.
func (s situation) prospectOf(index int) prospect {
	m := s.Masters[index]
	if m.Invalid != "" {
		return prospect{
			strands, m.Entry + " is an entry that Salt cannot use: " + m.Invalid, "Correct it in the config.",
		}
	}
	if m.Probe == nil {
		return prospect{fate: mayConnect, why: m.Entry + " could not be probed"}
	}
	silent := fmt.Sprintf("%s does not answer (%s)", m.Entry, diagnose.Trouble(*m.Probe))
	switch m.Probe.Failure {
	case "":
		return s.rehearsedProspect(m)
	case master.Refused, master.ConnectTimeout, master.NoRoute:
		return s.passing(passes, silent)
	case master.NoSuchName, master.LookupTimeout:
		if s.Config.Link.MasterType == "distributed" {
			return prospect{strands, silent + ", and a distributed minion waits for a name for ever", "Mend the name."}
		}
		return prospect{fate: passes, why: silent}
	case master.TLS, master.NotProbed:
		return prospect{
			fate: mayConnect, why: fmt.Sprintf("%s could not be probed (%s)", m.Entry, diagnose.Trouble(*m.Probe)),
		}
	default:
		return s.passing(mayPass, silent)
	}
}

// passing is the prospect of a master that gives no answer.
func (s situation) passing(usual fate, why string) prospect {
	hangs := release.WaitsForEver
	if usual == passes {
		hangs = release.DialsForEver
	}
	if s.Mode() == link.ModeFailover && s.SaltHas(hangs) {
		why += ", and over " + s.Config.Link.Transport + " the minion would never go on to another"
		return prospect{fate: strands, why: why}
	}
	return prospect{fate: usual, why: why}
}

func (s situation) rehearsedProspect(m link.MasterFacts) prospect {
	r, options := m.Rehearsal, s.Config.Link
	if r == nil {
		return prospect{fate: mayConnect, why: "the sign-in at " + m.Entry + " could not be rehearsed"}
	}
	if p, found := s.keyProspect(m, *r); found {
		return p
	}
	switch {
	case !r.WouldConnect():
		return prospect{
			fate: mayConnect, why: fmt.Sprintf("the sign-in at %s could not be rehearsed (%s)",
				m.Entry, cmp.Or(r.Detail, "no verdict")),
		}
	case attach.SubscribesAt(s.Observation, m) != r.PublishPort:
		why := fmt.Sprintf("%s publishes on port %d, and the minion would subscribe to its own publish_port, %d",
			m.Entry, r.PublishPort, options.PublishPort)
		return prospect{strands, why, "Give all masters one publish port."}
	case m.PublishProblem != "":
		return prospect{
			strands, fmt.Sprintf("the publish port of %s, %d, cannot be reached", m.Entry, r.PublishPort),
			"Open that port to this host.",
		}
	case r.PublishPort != options.PublishPort && s.startsAliveJob():
		why := fmt.Sprintf("%s publishes on port %d and Salt's alive check looks for %d, so it will drop that link",
			m.Entry, r.PublishPort, options.PublishPort)
		if _, attached := s.attachment.To(m.Entry); !attached && options.AliveInterval > 0 {
			return prospect{fate: mayConnect, why: why}
		}
	}
	return prospect{fate: connects}
}

func (s situation) keyProspect(m link.MasterFacts, r master.Rehearsal) (prospect, bool) {
	const see = "`saltlink check --deep` shows the fingerprints and the command to run."
	distrusted := r.Trust != master.Trusted && r.Trust != master.TrustFirstUse && r.Trust != master.TrustUnknown &&
		r.Trust != ""
	switch {
	case r.Key == master.KeyRejected:
		return prospect{
			strands, m.Entry + " has rejected this minion's key, and the minion would exit there", see,
		}, true
	case distrusted:
		return prospect{
			strands, fmt.Sprintf("the minion would not accept the key of %s (%s), and would be left on no master",
				m.Entry, r.Trust), see,
		}, true
	case r.Key == master.KeyPending && s.Config.Link.AutosignGrains:
		return prospect{
			fate: mayConnect, why: m.Entry + " calls this minion's key pending, though it may accept it by its grains",
		}, true
	case r.Key == master.KeyPending:
		return prospect{
			strands, "this minion's key is pending on " + m.Entry + ", and the minion would be stranded there",
			"Accept it on that master with salt-key first.",
		}, true
	case r.Key == master.KeyFull || r.Key == master.KeyBadAlgorithm:
		return prospect{strands, fmt.Sprintf("%s would not let the minion sign in (%s)", m.Entry, r.Key), see}, true
	default:
		return prospect{}, false
	}
}

// startsAliveJob tells whether the daemon schedules its alive and failback jobs after a switch.
func (s situation) startsAliveJob() bool {
	return !s.SaltHas(release.RunsNoAliveJob) &&
		(s.Config.Link.AliveInterval > 0 || s.SaltHas(release.StartsAliveJobUnasked))
}

func (p prospect) refusal(lead string) *link.Refusal {
	return refuse(lead+"Not safe: "+p.why+".",
		cmp.Or(p.instead, "Bring it back first, or choose another master with --to."))
}
