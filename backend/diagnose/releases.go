package diagnose

import (
	"slices"
	"strings"

	"saltlink/backend/link"
	"saltlink/internal/list"
	"saltlink/probes/install"
	"saltlink/probes/release"
)

// ForSomeReleases gives the findings that a config has on some releases only, and names them.
// It is for a config whose Salt is not at hand, and leaves out the codes that are already known.
func ForSomeReleases(o link.Observation, known []link.Finding) (findings []link.Finding) {
	s := newScene(o)
	if o.Salt.Version != "" || !s.usesMasters() {
		return nil
	}
	byRelease := map[string][]link.Finding{}
	for _, code := range Codes() {
		is := func(f link.Finding) bool { return f.Code == code }
		if !ruleOf(code).config || slices.ContainsFunc(known, is) {
			continue
		}
		var example link.Finding
		stretches := release.Where(func(version string) bool {
			if _, done := byRelease[version]; !done {
				byRelease[version] = Diagnose(asRelease(o, version)).Findings
			}
			f, found := list.Find(byRelease[version], is)
			if found && example.Code == "" {
				example = f
			}
			return found
		})
		if len(stretches) > 0 {
			example.Summary = "On Salt " + link.Join(stretches) + ": " + example.Summary
			findings = append(findings, example)
		}
	}
	return append(findings, mayHaveWrongEnd(s)...)
}

func asRelease(o link.Observation, version string) link.Observation {
	o.Salt.Version = install.Version(version)
	if o.Config.Link.MasterTries == nil && o.SaltHas(release.TriesOnce) && !windowsPaths(o) {
		o.Config.Link.MasterTries = new(1)
	}
	return o
}

func windowsPaths(o link.Observation) bool {
	for _, value := range o.Config.Values {
		if containsAny(strings.ToLower(value.Text), "c:/", `\`) {
			return true
		}
	}
	return o.OS == "windows"
}

func mayHaveWrongEnd(s *scene) []link.Finding {
	if s.Config.Link.AliveInterval <= 0 || s.SaltHas(release.RunsNoAliveJob) {
		return nil
	}
	finding := link.Finding{
		Code: link.CodeWrongEnd, Severity: link.Info, Evidence: []string{s.setting("master_alive_interval")},
		Summary: "On Windows with Salt 3006.8, 3006.9 or 3007.1: the alive check drops a healthy connection every " +
			link.Span(s.Config.Link.AliveInterval) + ".",
		Remedy: "Upgrade Salt, or run `saltlink fix alive-check-wrong-end` on the minion. " + fixedReleases,
	}
	if windowsPaths(s.Observation) {
		finding.Severity = link.Warning
	}
	return link.Scrub(one(finding))
}
