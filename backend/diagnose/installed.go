package diagnose

import (
	"cmp"
	"fmt"

	"saltlink/backend/link"
	"saltlink/probes/release"
)

var restartPending = rule{
	Code: link.CodeRestartPending,
	Meaning: "Salt's files were replaced after the daemon started. It still runs the old code, and loads new modules " +
		"into it, so jobs may fail in odd ways. Its release is then not known, and saltlink assumes what is safest.",
	Seen: "The package's folder of metadata is newer than the daemon, or the daemon's event bus does not behave like " +
		"that of the installed release.",
	remedy: func(s *scene) string { return "Run " + s.asAdministrator("saltlink restart") + " when you can." },
	find: func(s *scene) []link.Finding {
		if !s.Salt.Replaced || s.Process.Daemon == nil {
			return nil
		}
		evidence := "The daemon's event bus behaves like that of another release."
		if after := s.Salt.Installed.Sub(s.Process.Daemon.Started); after > 0 {
			evidence = fmt.Sprintf("%s was installed %s after the daemon started.", s.Salt.Dir, link.Span(after))
		}
		return one(link.Finding{
			Severity: link.Warning, Evidence: []string{evidence}, Cure: &link.Request{Action: link.Restart},
			Summary: fmt.Sprintf("Salt %s is installed, but the minion still runs the old code. Jobs may fail.",
				cmp.Or(s.Salt.OnDisk, "of another release")),
		})
	},
}

var masterless = rule{
	Code: link.CodeMasterless,
	Meaning: "This minion is meant to have no master. With `file_client: local`, its daemon need not run. " +
		"This is advice.",
	Seen:   "`file_client` is `local` without `use_master_when_local`, or `master_type` is `disable`.",
	Cure:   "No action is needed. To use a master, change that option and restart the minion.",
	config: true,
	find: func(s *scene) []link.Finding {
		if s.mode != link.ModeDisabled {
			return nil
		}
		return one(link.Finding{
			Severity: link.Info, Summary: s.usesNoMaster(), Evidence: []string{s.setting(s.MasterlessBy())},
		})
	},
}

func (s *scene) usesNoMaster() string {
	if s.MasterlessBy() == "file_client" {
		return "This minion uses no master: file_client is local."
	}
	return "This minion uses no master: master_type is disable."
}

// releaseNotes tells of a release that is newer than the table of traits.
func (s *scene) releaseNotes() []string {
	known := release.TriedAs(string(s.Salt.Version))
	if known == "" {
		return nil
	}
	return []string{fmt.Sprintf("Salt %s is newer than this saltlink knows. It is tried as %s.", s.Salt.Version, known)}
}
