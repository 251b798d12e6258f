package diagnose

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"saltlink/backend/link"
	"saltlink/backend/words"
	"saltlink/probes/master"
)

func (s *scene) keyOf(m masterScene) link.KeyState {
	if m.Rehearsal == nil || (m.Rehearsal.Key == master.KeyPending && s.Config.Link.AutosignGrains) {
		return "" // a rehearsal sends no grains, so a master that signs by them calls it pending
	}
	return map[master.KeyState]link.KeyState{
		master.KeyAccepted: link.KeyAccepted, master.KeyPending: link.KeyPending, master.KeyRejected: link.KeyRejected,
	}[m.Rehearsal.Key]
}

func trustOf(m masterScene) link.Answer {
	if m.Rehearsal == nil || m.Rehearsal.Trust == master.TrustUnknown || m.Rehearsal.Trust == "" {
		return link.Unsure
	}
	return link.AnswerOf(m.Rehearsal.Trust == master.Trusted || m.Rehearsal.Trust == master.TrustFirstUse)
}

type keyFault struct {
	code link.Code
	// rehearsed tells whether the rehearsal shows the fault, clears it, or says nothing.
	rehearsed func(*scene, masterScene) link.Answer
	// fault words it for the master's name, with no full stop.
	fault  func(name string, rehearsal *master.Rehearsal) string
	remedy func(*scene) string
}

func (k keyFault) rule(r rule) rule {
	k.code = r.Code
	r.find, r.fault, r.remedy = k.find, k.fault("%s", nil), k.remedy
	return r
}

func (k keyFault) find(s *scene) []link.Finding {
	findings := eachMaster(func(s *scene, m masterScene) *link.Finding {
		if m.Rehearsal == nil || k.rehearsed(s, m) != link.Yes {
			return nil
		}
		return k.finding(s, m, k.fault(m.name, m.Rehearsal), fingerprints(*m.Rehearsal))
	})(s)
	if len(findings) > 0 {
		return findings
	}
	return k.fromLog(s)
}

// fromLog believes a logged error only of masters that the minion should be attached to and is not: at the default
// level the log does not show the good connection that ends an error.
func (k keyFault) fromLog(s *scene) []link.Finding {
	complaint, logged := s.complaint(k.code)
	ended := s.down() && k.code != link.CodeKeyRejected
	if !logged || ended || !s.attachment.Known || (len(s.attachment.Links) > 0 && s.mode != link.ModeActiveActive) {
		return nil
	}
	suspects := s.mastersWhere(func(m masterScene) bool {
		named := complaint.Master == "" || m.loggedAs(complaint.Master)
		return named && m.link == nil && m.answers() != link.No &&
			(m.Rehearsal == nil || k.rehearsed(s, m) == link.Unsure)
	})
	if len(suspects) == 0 {
		return nil
	}
	finding := k.finding(s, suspects[0], k.fault(strings.Join(names(suspects), " or "), nil),
		[]string{"The log says: " + complaint.Line})
	if len(suspects) == 1 {
		finding.Master = suspects[0].name
	}
	finding.Remedy = k.remedy(s) + " `saltlink check --deep` confirms it, and shows the fingerprints."
	return one(*finding)
}

func (k keyFault) finding(s *scene, m masterScene, fault string, evidence []string) *link.Finding {
	finding := s.faultOf(m, fault, evidence)
	switch {
	case s.down() && k.code == link.CodeKeyRejected:
		finding.Severity, finding.Summary = link.Critical, fault+", and the minion is not running: a rejection ends it."
	case m.link != nil:
		finding.Summary = fault + ", so the link ends at its next sign-in."
		if k.code == link.CodeMasterKeyMismatch || k.code == link.CodeSigningMismatch {
			finding.Severity = link.Warning // its session still works
		}
	case s.mode == link.ModeFailover && len(s.attachment.Links) > 0:
		finding.Summary = fault + ": a failover to it would strand the minion."
	}
	return finding
}

func fingerprints(r master.Rehearsal) []string {

	return lines(
		sentence("A rehearsal of the sign-in: "+cmp.Or(r.Detail, string(r.Key))),
		words.Labelled("This minion's key: ", r.OwnFinger), words.Labelled("The master's key, as offered: ",
			r.OfferedFinger),
		words.Labelled("The master's key, as cached here: ", r.CachedFinger),
	)
}

func keyIs(states ...master.KeyState) func(*scene, masterScene) link.Answer {
	return func(s *scene, m masterScene) link.Answer {
		if s.keyOf(m) == "" &&
			!slices.Contains([]master.KeyState{master.KeyFull, master.KeyBadAlgorithm}, m.Rehearsal.Key) {
			return link.Unsure
		}
		return link.AnswerOf(slices.Contains(states, m.Rehearsal.Key))
	}
}

func trustIs(verdicts ...master.Trust) func(*scene, masterScene) link.Answer {
	return func(_ *scene, m masterScene) link.Answer {
		if trustOf(m) == link.Unsure {
			return link.Unsure
		}
		return link.AnswerOf(slices.Contains(verdicts, m.Rehearsal.Trust))
	}
}

func (s *scene) quotedID() string { return link.ShellWord(cmp.Or(s.Config.Link.ID, "ID")) }

func (s *scene) removeCachedKey() string {
	if s.OS == "windows" {
		return "Remove-Item '" + strings.ReplaceAll(s.Config.Link.PKIDir, "'", "''") + `\minion_master.pub'`
	}
	return "rm " + link.ShellWord(path.Join(s.Config.Link.PKIDir, "minion_master.pub"))
}
