// Package diagnose turns an observation into a snapshot. It is pure: it reads nothing and keeps nothing.
package diagnose

import (
	"cmp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"saltlink/backend/link"
)

// Diagnose gives the verdict on an observation.
func Diagnose(o link.Observation) link.Snapshot {
	s := newScene(o)
	snapshot := s.view()
	snapshot.Findings = s.apply(rules())
	snapshot.Path = s.path()
	s.ignore(&snapshot)
	snapshot.Status, snapshot.Summary = s.verdict(snapshot.Findings, snapshot.Path)
	if s.IsSyndic() {
		snapshot.Summary = "Syndic: " + snapshot.Summary
	}
	return link.Scrub(link.Aim(o.Target, snapshot))
}

// Unreachable is the snapshot of a host that could not be asked.
func Unreachable(host, why string, at time.Time) link.Snapshot {
	return Diagnose(link.Observation{At: at, Host: host, Unreachable: why})
}

func (s *scene) apply(rules []rule) []link.Finding {
	for _, r := range rules {
		if s.absent() && !r.blinds {
			continue
		}
		for _, finding := range r.find(s) {
			finding.Code, finding.Step = r.Code, cmp.Or(finding.Step, r.step)
			if finding.Remedy == "" {
				finding.Remedy = r.advice(s)
				if r.fix != "" {
					finding.Cure = &link.Request{Action: link.Fix, Code: r.Code}
				}
			}
			if !s.explained(finding) {
				s.found = append(s.found, finding)
			}
		}
	}
	slices.SortStableFunc(s.found, func(a, b link.Finding) int {
		return cmp.Compare(statusOf(b).Rank(), statusOf(a).Rank())
	})
	return s.found
}

// explained tells whether an earlier finding is the cause of this one. A mild cause never hides a worse symptom.
func (s *scene) explained(symptom link.Finding) bool {
	return slices.ContainsFunc(s.found, func(cause link.Finding) bool {
		related := cause.Master == "" || symptom.Master == "" || cause.Master == symptom.Master
		r := ruleOf(cause.Code)
		grave := statusOf(cause).Rank() >= statusOf(symptom).Rank() &&
			(cause.Severity == link.Critical || !r.hidesOnlyCritical)
		return related && grave && slices.Contains(r.Hides, symptom.Code)
	})
}

func statusOf(finding link.Finding) link.Status {
	switch {
	case ruleOf(finding.Code).blinds:
		return link.StatusUnknown
	case finding.Severity == link.Critical:
		return link.StatusCritical
	case finding.Severity == link.Warning:
		return link.StatusWarning
	default:
		return link.StatusOK
	}
}

func (s *scene) verdict(findings []link.Finding, path []link.PathStep) (link.Status, string) {
	if len(findings) > 0 && statusOf(findings[0]) != link.StatusOK {
		return statusOf(findings[0]), findings[0].Summary
	}
	if s.mode == link.ModeDisabled {
		return link.StatusOK, s.usesNoMaster()
	}
	live := s.mastersWhere(masterScene.live)
	proving := slices.ContainsFunc(s.Paths, func(p link.PathFacts) bool {
		return p.First && (p.Publisher.Probe == nil || p.Subscription == nil)
	})
	if len(live) == 0 || s.Loop == nil || proving {
		return link.StatusUnknown, "Waiting for the first answers."
	}
	summary := "Connected to " + link.Join(names(live)) + ", which answer"
	if len(live) == 1 {
		summary += "s"
	}
	standbys := s.mastersWhere(masterScene.spare)
	if len(standbys) > 0 {
		summary += "; " + link.Count(len(standbys), "standby answers", "standbys answer") + " too"
	}
	return link.StatusOK, summary + "." + s.standing() + notProven(path)
}

func sentence(text string) string {
	if text == "" {
		return ""
	}
	_, first := utf8.DecodeRuneInString(text)
	return strings.ToUpper(text[:first]) + strings.TrimSuffix(text[first:], ".") + "."
}
