package diagnose

import (
	"fmt"
	"slices"
	"strings"

	"saltlink/backend/link"
)

// rule defines one kind of finding: how it is found, and its section of the manual.
type rule struct {
	Code link.Code
	// Meaning, Seen and Cure are Markdown: what is wrong, how saltlink can tell, and what to do.
	Meaning, Seen, Cure string
	// Hides lists the symptoms of this cause. They must come later in rules.
	Hides []link.Code
	// hidesOnlyCritical marks a rule whose milder findings have no symptoms.
	hidesOnlyCritical bool
	// config marks a finding that the config's files alone can show.
	config bool
	// blinds marks a finding that makes the status unknown.
	blinds bool
	// core words the fault of one master, with no full stop, and its remedy. A finding that an error in the log can
	// show has one, and is built on it whether its evidence is live or logged.
	core func(s *scene, name string) link.Finding
	// find returns the findings, which need no Code.
	find func(*scene) []link.Finding
}

// rules lists causes before their symptoms.
func rules() []rule {
	return []rule{
		hostUnreachable, noMinion, needsPrivilege,
		configInvalid, configSuspect,
		staleAddress, wrongPort, wrongEnd,
		keyRejected, keyPending, masterKeyMismatch, signingMismatch,
		exitsOnMasterLoss, minionDown, minionUnresponsive,
		transportMismatch, dnsFailure, masterMoved, masterUnreachable, masterUnresponsive,
		notConnected, flapping, cannotTell,
		minionDuplicate, configNotLoaded, aliveCheckOff, failbackInactive,
		leftoverAliveJobs, keepaliveDefault, logHidesFailovers,
	}
}

func ruleOf(code link.Code) rule {
	all := rules()
	if index := slices.IndexFunc(all, func(r rule) bool { return r.Code == code }); index >= 0 {
		return all[index]
	}
	return rule{}
}

// Codes lists every finding code, causes first.
func Codes() []link.Code {
	var codes []link.Code
	for _, r := range rules() {
		codes = append(codes, r.Code)
	}
	return codes
}

// OfConfig keeps the findings that are about the config.
func OfConfig(findings []link.Finding) []link.Finding {
	return slices.DeleteFunc(slices.Clone(findings), func(f link.Finding) bool { return !ruleOf(f.Code).config })
}

// Manual returns a Markdown section for each finding.
func Manual() string {
	var text strings.Builder
	for _, r := range rules() {
		fmt.Fprintf(&text, "## %s\n\n%s\n\n**How it is told.** %s\n\n**What to do.** %s\n\n", r.Code, r.Meaning, r.Seen,
			r.Cure)
		if len(r.Hides) > 0 {
			var symptoms []string
			for _, code := range r.Hides {
				symptoms = append(symptoms, fmt.Sprintf("[%s](#%[1]s)", code))
			}
			fmt.Fprintf(&text, "It hides %s.\n\n", link.Join(symptoms))
		}
	}
	return strings.TrimSpace(text.String()) + "\n"
}

// one wraps the only finding of a rule.
func one(finding link.Finding) []link.Finding { return []link.Finding{finding} }

// eachMaster makes a rule from a test of one master, which returns nil when it finds nothing.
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

// lines drops the evidence that turned out empty.
func lines(evidence ...string) []string {
	return slices.DeleteFunc(evidence, func(line string) bool { return line == "" })
}
