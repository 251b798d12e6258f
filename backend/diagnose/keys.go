package diagnose

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"

	"saltlink/backend/link"
	"saltlink/backend/words"
	"saltlink/probes/master"
	"saltlink/probes/sockets"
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
	// words gives a rule's fault and remedy. For an error in a log the rehearsal is empty.
	words func(*scene, master.Rehearsal) (fault, remedy string)
}

func (k keyFault) rule(r rule) rule {
	k.code, r.Seen = r.Code, "A deep check tests authentication with the minion's public key."+r.Seen
	r.find, r.step = k.find, link.StepAuthentication
	r.Hides = append(r.Hides, link.CodeRequestsFailing, link.CodeNotConnected)
	r.fault, _ = k.words(unknownMinion(), master.Rehearsal{})
	r.remedy = func(s *scene) string {
		_, remedy := k.words(s, master.Rehearsal{})
		return remedy
	}
	return r
}

func (k keyFault) find(s *scene) []link.Finding {
	findings := eachMaster(func(s *scene, m masterScene) *link.Finding {
		if m.Rehearsal == nil || k.rehearsed(s, m) != link.Yes {
			return nil
		}
		return k.finding(s, m, m.name, *m.Rehearsal, fingerprints(*m.Rehearsal))
	})(s)
	if len(findings) > 0 {
		return findings
	}
	return k.fromLog(s)
}

// fromLog believes a logged error of masters that the minion should be attached to and is not: at the default level
// the log does not show the good connection that ends an error. The exception is a daemon that authenticates again
// on its link, and says every few seconds that its key is pending.
func (k keyFault) fromLog(s *scene) []link.Finding {
	complaint, logged := s.complaint(k.code)
	if ended := s.down() && k.code != link.CodeKeyRejected; !logged || ended || !s.attachment.Known {
		return nil
	}
	onLink := len(s.attachment.Links) > 0 && s.mode != link.ModeActiveActive
	if onLink && (k.code != link.CodeKeyPending || complaint.At.IsZero() ||
		s.since(complaint.At) > s.Config.Link.AcceptanceWait+time.Second) {
		return nil
	}
	// A daemon goes on asking a master that it has left, and keeps a socket there.
	asksAnother := slices.ContainsFunc(s.masters, s.stillAsks)
	suspects := s.mastersWhere(func(m masterScene) bool {
		named, asked := complaint.Master == "" || m.loggedAs(complaint.Master), m.link == nil
		if onLink {
			asked = s.stillAsks(m) || m.link != nil && !asksAnother
		}
		return named && asked && m.answers() != link.No && (m.Rehearsal == nil || k.rehearsed(s, m) == link.Unsure)
	})
	if len(suspects) == 0 {
		return nil
	}
	finding := k.finding(s, suspects[0], strings.Join(names(suspects), " or "), master.Rehearsal{},
		[]string{"The log says: " + complaint.Line})
	if suspects[0].link != nil {
		finding.Summary = suspects[0].name +
			" has not accepted this minion's key. The minion waits for that, and receives no jobs."
	}
	if len(suspects) == 1 {
		finding.Master = suspects[0].name
	}
	finding.Remedy += " `saltlink check --deep` confirms it, and shows the fingerprints."
	return one(*finding)
}

func (s *scene) stillAsks(m masterScene) bool {
	return m.link == nil && slices.ContainsFunc(s.Sockets.Sockets, func(socket sockets.Socket) bool {
		return socket.PID == s.PID() && socket.State == sockets.Established &&
			int(socket.Remote.Port()) == m.RequestPort && slices.Contains(m.Addresses, socket.Remote.Addr())
	})
}

func (k keyFault) finding(s *scene, m masterScene, name string, r master.Rehearsal, evidence []string) *link.Finding {
	fault, remedy := k.words(s, r)
	fault = strings.Replace(fault, "%s", name, 1)
	finding := s.faultOf(m, fault, evidence)
	finding.Remedy = remedy
	switch {
	case s.down() && k.code == link.CodeKeyRejected:
		finding.Severity, finding.Summary = link.Critical,
			fault+". The minion exits when that happens, and is not running."
	case m.link != nil:
		finding.Summary = fault + ". The minion loses it when it next authenticates."
		if k.code == link.CodeMasterKeyMismatch || k.code == link.CodeSigningMismatch {
			finding.Severity = link.Warning // its session still works
		}
	case s.mode == link.ModeFailover && len(s.attachment.Links) > 0:
		finding.Summary = fault + ". After a failover to it, the minion would have no master."
	}
	return finding
}

// fingerprints shows the key to compare: the master's if it has offered one, else the minion's.
func fingerprints(r master.Rehearsal) []string {
	key, on3008 := words.Labelled("This minion's key: ", r.OwnFinger), r.OwnFileFingers
	if r.OfferedFinger != "" {
		key, on3008 = "The master's key, as offered: "+r.OfferedFinger, r.OfferedFileFingers
	}
	return lines(sentence("The test of authentication: "+cmp.Or(r.Detail, string(r.Key))), key,
		words.Labelled("On a 3008 master, salt-key shows it as: ", strings.Join(on3008, " or ")),
		words.Labelled("The master's key, as cached here: ", r.CachedFinger))
}

func keyIs(states ...master.KeyState) func(*scene, masterScene) link.Answer {
	return func(s *scene, m masterScene) link.Answer {
		key := m.Rehearsal.Key
		if key == "" || key == master.KeyUnknown || key == master.KeyNoRights ||
			key == master.KeyPending && s.keyOf(m) == "" {
			return link.Unsure
		}
		return link.AnswerOf(slices.Contains(states, key))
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

// quotedID is for salt and salt-key, which read an id as a list of globs.
func (s *scene) quotedID() string {
	literal := strings.NewReplacer("*", "[*]", "?", "[?]", "[", "[[]", ",", "?")
	return link.ShellWord(literal.Replace(cmp.Or(s.Config.Link.ID, "ID")))
}

func (s *scene) removeCachedKey() string {
	if s.OS == "windows" {
		return "Remove-Item '" + strings.ReplaceAll(s.Config.Link.PKIDir, "'", "''") + `\minion_master.pub'`
	}
	return "rm " + link.ShellWord(path.Join(s.Config.Link.PKIDir, "minion_master.pub"))
}
