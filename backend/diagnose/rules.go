package diagnose

import (
	"fmt"
	"slices"
	"strings"

	"saltlink/backend/link"
	"saltlink/internal/list"
)

// rule defines one kind of finding: how it is found, and its section of the manual.
type rule struct {
	Code link.Code
	// step is the step of the job path that it is about, if any.
	step link.StepName
	// Meaning, Seen and Cure are Markdown: what is wrong, how saltlink can tell, and what to do.
	// Cure is also the remedy of a finding that has none of its own.
	Meaning, Seen, Cure string
	// Hides lists the symptoms of this cause. They must come later in rules.
	Hides []link.Code
	// hidesOnlyCritical marks a rule whose milder findings have no symptoms.
	hidesOnlyCritical bool
	// config marks a finding that the config's files alone can show.
	config bool
	// blinds marks a finding that makes the status unknown.
	blinds bool
	// fault words the fault of master %s, with no full stop, where an error in the log can show it.
	// remedy, where set, replaces Cure with words that depend on the minion.
	fault  string
	remedy func(*scene) string
	// fix, where set, says what `saltlink fix` does, which is then the remedy.
	fix string
	// find returns the findings, which need no Code.
	find func(*scene) []link.Finding
}

// rules lists causes before their symptoms, and otherwise follows the job path.
func rules() []rule {
	return []rule{
		hostUnreachable, noMinion, needsPrivilege,
		configInvalid, configSuspect,
		outOfDescriptors, diskFull, minionUnresponsive,
		staleAddress, wrongPort, wrongEnd,
		minionKeyInvalid, versionMismatch, keyRejected, keyPending, masterKeyMismatch, signingMismatch,
		exitsOnMasterLoss, minionDown,
		transportMismatch, dnsFailure, masterMoved, masterUnreachable, masterUnresponsive,
		publisherStalled, mtuBlackhole, linkDropped, clockSkew, requestsFailing,
		notConnected, flapping, cannotTell,
		minionDuplicate, restartPending, configNotLoaded, aliveCheckOff, failbackInactive, mineJobMissing,
		masterless, held, guardPaused, leftoverAliveJobs, keepaliveDefault, logHidesFailovers,
	}
}

func ruleOf(code link.Code) rule {
	r, _ := list.Find(rules(), func(r rule) bool { return r.Code == code })
	return r
}

func (r rule) advice(s *scene) string {
	if r.fix != "" {
		return s.fixAdvice(r.Code, r.fix)
	}
	if r.remedy != nil {
		return r.remedy(s)
	}
	return r.Cure
}

// unknownMinion is the scene of a log, and of the manual.
func unknownMinion() *scene {
	var s scene
	s.Config.Link.PKIDir, s.Config.Link.LogFile = "PKI_DIR", "its log"
	s.Resources.Cache.Dir = "`cachedir`"
	return &s
}

// Codes lists every finding code, causes first.
func Codes() []link.Code { return list.Map(rules(), func(r rule) link.Code { return r.Code }) }

// OfConfig keeps the findings that are about the config.
func OfConfig(findings []link.Finding) []link.Finding {
	return list.Where(findings, func(f link.Finding) bool { return ruleOf(f.Code).config })
}

// Manual returns a Markdown section for each finding.
func Manual() string {
	var sections []string
	for _, r := range rules() {
		var text strings.Builder
		fmt.Fprintf(&text, "## %s\n\n%s\n\n**How it is told.** %s\n\n**What to do.** %s\n\n", r.Code, r.Meaning, r.Seen,
			r.advice(unknownMinion()))
		if r.step != "" {
			fmt.Fprintf(&text, "Its step of the [job path](reference.md#the-job-path) is `%s`. ", r.step)
		}
		if len(r.Hides) > 0 {
			symptoms := list.Map(r.Hides, func(code link.Code) string { return fmt.Sprintf("[%s](#%[1]s)", code) })
			fmt.Fprintf(&text, "It hides %s.", link.Join(symptoms))
		}
		sections = append(sections, strings.TrimSpace(text.String()))
	}
	return strings.Join(sections, "\n\n") + "\n"
}

// one wraps the only finding of a rule.
func one(finding link.Finding) []link.Finding { return []link.Finding{finding} }

func eachMaster(find func(*scene, masterScene) *link.Finding) func(*scene) []link.Finding {
	return func(s *scene) []link.Finding {
		var findings []link.Finding
		for _, m := range s.masters {
			if finding := find(s, m); finding != nil {
				finding.Master = m.name
				findings = append(findings, *finding)
			}
		}
		return findings
	}
}

func lines(evidence ...string) []string {
	return slices.DeleteFunc(evidence, func(line string) bool { return line == "" })
}
