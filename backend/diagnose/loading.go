package diagnose

import (
	"fmt"
	"time"

	"saltlink/backend/link"
)

var configInvalid = rule{
	Code: link.CodeConfigInvalid,
	Meaning: "Salt would refuse to start with this config. It is a warning while a daemon that read an earlier one " +
		"still runs.",
	Seen:   "saltlink reads the files as Salt's loader does, and names the file, the line and the cause.",
	Cure:   "Correct the file. Do not restart the minion until `saltlink config` exits 0.",
	Hides:  []link.Code{link.CodeMinionDown},
	fault:  "The minion cannot start: Salt cannot read its config",
	config: true,
	find: func(s *scene) []link.Finding {
		problem := s.Config.Problem
		if problem == nil {
			return nil
		}
		finding := link.Finding{
			Severity: link.Warning, Summary: sentence("The minion would not start again: " + problem.Error()),
			Evidence: []string{problem.Error()},
			Remedy:   "Correct " + problem.File + ", and run `saltlink config` before any restart.",
		}
		if s.down() {
			finding.Severity, finding.Summary = link.Critical, sentence("The minion cannot start: "+problem.Error())
		}
		return one(finding)
	},
}

var configNotLoaded = rule{
	Code:    link.CodeConfigNotLoaded,
	Meaning: "The config has changed since the daemon read it, so the options shown may not be those in use.",
	Seen: "A file that sets a connection option is newer than the daemon, or the live alive job has another interval " +
		"than the config. Salt does not tell what it read, so an edit of another line in such a file counts too. " +
		"`_schedule.conf` does not.",
	remedy: func(s *scene) string {
		return "Run " + s.asAdministrator("saltlink restart") +
			" when you can. Salt reads its config only at the start."
	},
	config: true,
	find: func(s *scene) []link.Finding {
		if !s.configRead() {
			return nil
		}
		finding := link.Finding{
			Severity: link.Warning, Summary: "The config has changed, and the minion still uses the old options.",
			Cure: &link.Request{Action: link.Restart},
		}
		for i, file := range s.EditedFiles() {
			if i == 0 {
				finding.Summary = file.Path + " has changed since the minion started. Its options may not be in use."
			}
			finding.Evidence = append(finding.Evidence,
				fmt.Sprintf("%s sets %s, and was saved %s after the daemon started.",
					file.Path, link.Join(file.LinkOptions), link.Span(file.Modified.Sub(s.Process.Daemon.Started))))
		}
		for _, job := range s.jobs() {
			every, set := job.Every.Duration(), s.Config.Link.AliveInterval
			if job.Name == aliveJobPrefix+job.Master && !job.Leftover && every > 0 &&
				(every-set).Abs() > time.Millisecond {
				finding.Evidence = append(finding.Evidence,
					fmt.Sprintf("%s runs every %s, and master_alive_interval is now %s.",
						job.Name, job.Every, link.Span(set)))
			}
		}
		if len(finding.Evidence) == 0 {
			return nil
		}
		return one(finding)
	},
}

// configRead tells that the whole config was read, so that an option which is missing is really unset.
func (s *scene) configRead() bool {
	return s.Config.Found && !s.Config.Denied && s.Config.Problem == nil && s.Config.Limit == nil
}

func (s *scene) setting(name string) string {
	if sources := s.Config.Sources[name]; len(sources) > 0 {
		return fmt.Sprintf("%s is %s (%s).", name, s.Config.Values[name], sourcesOf(sources))
	}
	return fmt.Sprintf("%s is %s, the default.", name, s.Config.Values[name])
}

func (s *scene) fixAdvice(code link.Code, effect string) string {
	return "Run " + s.asAdministrator("saltlink fix "+string(code)) + ", which " + effect + " and needs a restart."
}
