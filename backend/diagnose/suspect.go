package diagnose

import (
	"fmt"
	"slices"
	"strings"

	"saltlink/backend/link"
	"saltlink/internal/list"
	"saltlink/probes/config"
	"saltlink/probes/release"
)

var configSuspect = rule{
	Code: link.CodeConfigSuspect,
	Meaning: "The config loads, and does not say what it seems to. Salt ignores unknown keys with no warning, and " +
		"treats a quoted 'False' as True.",
	Seen: "A `master` entry that is no name, such as `a,b`; a quoted truth value or number; a near miss of a " +
		"connection option, or one indented under another key; master lists that merge across files; a file that " +
		"Salt skips; or `master_type: distributed` or `transport: detect` with a list of masters.",
	Cure:              "Correct the line that the finding names, and restart the minion.",
	Hides:             []link.Code{link.CodeNotConnected},
	hidesOnlyCritical: true,
	config:            true,
	find: func(s *scene) []link.Finding {
		return slices.Concat(eachMaster((*scene).unusableEntry)(s), s.brokenInSalt(), s.misreadValues(),
			s.strayKeys(), s.mergedMasters(), list.Map(s.Config.Skipped, skippedFile))
	},
}

func (s *scene) unusableEntry(m masterScene) *link.Finding {
	if m.Invalid == "" {
		return nil
	}
	finding := &link.Finding{
		Severity: link.Warning, Summary: fmt.Sprintf("Salt cannot use the master entry %q.", m.Entry),
		Evidence: []string{s.setting("master")}, Remedy: sentence(m.Invalid),
	}
	if s.adrift() {
		finding.Severity = link.Critical
	}
	return finding
}

// brokenInSalt names the documented values with which no release connects to any of several masters.
func (s *scene) brokenInSalt() []link.Finding {
	name, value, instead := "master_type", "distributed", "master_type: failover and random_master: True"
	if s.Config.Link.MasterType != value {
		name, value, instead = "transport", "detect", "the masters' transport"
	}
	if s.mode != link.ModeFailover || s.Config.Values[name].Text != value {
		return nil
	}
	finding := link.Finding{
		Severity: link.Warning, Evidence: []string{s.setting(name), s.setting("master")},
		Summary: fmt.Sprintf("With %s: %s and several masters, Salt connects to none.", name, value),
		Remedy:  "Set " + instead + ", and restart the minion.",
	}
	if s.adrift() {
		finding.Severity = link.Critical
	}
	return one(finding)
}

func (s *scene) misreadValues() []link.Finding {
	var findings []link.Finding
	for _, name := range config.Options() {
		if len(s.Config.Sources[name]) == 0 || slices.Contains(s.Config.Unknown, name) {
			continue
		}
		if fault, remedy := misread(name, s.Config.Values[name]); fault != "" {
			findings = append(findings, link.Finding{
				Severity: link.Warning, Summary: name + " " + fault + ".", Evidence: []string{s.setting(name)},
				Remedy: remedy,
			})
		}
	}
	return findings
}

// misread says how Salt takes a value for something else than it seems, and nothing when it does not.
func misread(name string, value config.Value) (fault, remedy string) {
	want, word := config.Expected(name), strings.ToLower(strings.TrimSpace(value.Text))
	_, isNumber := value.Number()
	switch {
	case want == config.Bool && value.Kind == config.String && value.Truthy() &&
		!slices.Contains([]string{"true", "yes", "on", "1"}, word):
		return fmt.Sprintf("is the text %s, which Salt treats as True", value), "Write True or False, with no quotes."
	case (want == config.Int || want == config.Float) && !isNumber && !takesAsNumber(name, value):
		return fmt.Sprintf("is %s, which Salt does not read as a number", value),
			"Write a number, with no quotes and no unit."
	case want != config.Null && want != config.List && (value.Kind == config.List || value.Kind == config.Map):
		return "takes one value, and has several",
			"Write the value on the key's line, and check the indentation of the lines below."
	case name == "transport" && !release.IsTransport(value.Text):
		return fmt.Sprintf("is %s, which Salt does not have", value), "Write zeromq, tcp or ws, in lower case."
	default:
		return "", ""
	}
}

// takesAsNumber covers the ports, which Salt converts itself, and the options for which it accepts False or nothing.
func takesAsNumber(name string, value config.Value) bool {
	if name == "master_port" || name == "publish_port" {
		return value.Kind == config.String && value.Text != "" && strings.Trim(value.Text, "0123456789") == ""
	}
	return value.Kind == config.Bool && !value.Truthy() ||
		value.Kind == config.Null && (name == "retry_dns" || name == "master_tries")
}

func (s *scene) strayKeys() []link.Finding {
	var findings []link.Finding
	for _, key := range s.Config.OtherKeys {
		finding := link.Finding{
			Severity: link.Warning, Summary: fmt.Sprintf("Salt ignores %s: did you mean %s?", key.Name, key.Resembles),
			Evidence: []string{fmt.Sprintf("%s has %s.", key.Source, key.Name)},
			Remedy:   fmt.Sprintf("Write %s there, and restart the minion.", key.Resembles),
		}
		if key.Parent != "" {
			// Other sections rightly have keys such as id and user, and grains may have any.
			if !strings.Contains(key.Name, "master") || key.Parent == "grains" || key.Parent == "pillar" {
				continue
			}
			finding.Summary = fmt.Sprintf("Salt ignores %s, which is indented under %s.", key.Name, key.Parent)
			finding.Remedy = "If it is meant for the minion, move it to the start of its line, and restart the minion."
		}
		if len(s.Config.Sources[key.Resembles]) > 0 {
			finding.Severity, finding.Evidence = link.Info, append(finding.Evidence, s.setting(key.Resembles))
			finding.Remedy = fmt.Sprintf("Remove it: %s is set elsewhere.", key.Resembles)
		}
		findings = append(findings, finding)
	}
	return findings
}

func (s *scene) mergedMasters() []link.Finding {
	sources := s.Config.Sources["master"]
	if len(sources) < 2 {
		return nil
	}
	return one(link.Finding{
		Severity: link.Warning,
		Summary: fmt.Sprintf("The master lists of %s and %s are joined: the later does not replace the earlier.",
			sources[0].File, sources[1].File),
		Evidence: []string{s.setting("master")}, Remedy: "Keep the whole list in one file, and restart the minion.",
	})
}

func skippedFile(problem config.Problem) link.Finding {
	return link.Finding{
		Severity: link.Info, Summary: "Salt skips " + problem.File + ", and uses none of its options.",
		Evidence: []string{problem.Error()}, Remedy: "Correct the file, or remove it.",
	}
}
