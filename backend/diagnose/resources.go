package diagnose

import (
	"cmp"
	"fmt"
	"time"

	"saltlink/backend/link"
)

// crashTime is how long after a job has crashed the daemon may still be clearing its file away.
const crashTime = 2 * time.Second

// canStart proves the daemon's step: its loop answers, and it can start a job.
func (s *scene) canStart() proof {
	daemon, has := s.daemon(), s.Resources
	switch {
	case s.down():
		return broken("", 0, "The daemon does not run")
	case daemon == nil || s.Process.Daemon.Foreign:
		return unproven("The daemon cannot be seen")
	case s.LacksDescriptors():
		return broken(link.CodeOutOfDescriptors, 0, "The daemon has %d files open, and its limit is %d",
			has.OpenFiles, has.FileLimit)
	case daemon.Answers == link.No && (len(s.attachment.Links) > 0 || s.Process.Daemon.Stopped):
		return broken("", s.since(s.LoopAt), "The daemon's event loop does not answer on its event bus")
	case has.Cache.Fault != "":
		return broken(link.CodeDiskFull, 0, "Salt cannot write to %s: %s", has.Cache.Dir, has.Cache.Fault)
	}
	for _, code := range []link.Code{link.CodeOutOfDescriptors, link.CodeDiskFull, link.CodeMinionUnresponsive} {
		if crash, found := s.Failure(code); found && has.Cache.Changed.Sub(crash.At) < crashTime && !s.cured(crash) {
			return broken(code, s.since(crash.At), "The last job crashed. The log says: %s", crash.Line)
		}
	}
	switch {
	case s.IsSyndic():
		return unproven("The syndic runs. It has no event bus on which to ask its event loop")
	case daemon.Answers != link.Yes:
		return unproven("The daemon's event loop has not answered on its event bus")
	case has.Cache.Dir == "" || has.Cache.Problem != "":
		return unproven("The daemon's event loop answers. Its cache cannot be examined: %s",
			cmp.Or(has.Cache.Problem, "it is not known where that is"))
	case has.FileLimit == 0:
		return proven(s.since(s.LoopAt), "The daemon's event loop answers, and its cache has room")
	}
	return proven(s.since(s.LoopAt),
		"The daemon's event loop answers, its cache can be written, and it has %d of %d files open",
		has.OpenFiles, has.FileLimit)
}

// cured tells a crash whose cause can be measured, and is no longer there.
func (s *scene) cured(crash link.Complaint) bool {
	if crash.Code == link.CodeOutOfDescriptors {
		return s.Resources.FileLimit > 0
	}
	return s.Resources.Cache.Problem == "" && s.OS == "linux" &&
		containsAny(crash.Line, "No space left", "Read-only file system")
}

// fromStart gives the finding, with its evidence, if the daemon's step is broken with that code.
func fromStart(code link.Code, finding link.Finding) func(*scene) []link.Finding {
	return func(s *scene) []link.Finding {
		if s.start.code != code {
			return nil
		}
		found := finding
		found.Severity, found.Evidence = link.Critical, []string{s.start.detail + "."}
		return one(found)
	}
}

const orByCrash = " A job that crashed with such an error in the last 5 minutes counts too, until a later job runs."

var outOfDescriptors = rule{
	Code:    link.CodeOutOfDescriptors,
	step:    link.StepDaemon,
	Meaning: "The daemon is at its limit of open files, so it queues or drops each job.",
	Seen: "On Linux, from its open files and its limit. Salt 3006.29, 3007.16 and 3008 start no job within 100 of " +
		"the limit." + orByCrash,
	Cure: "Run `saltlink restart`, which frees leaked files. If the limit is low, first raise `LimitNOFILE` in the " +
		"minion's service.",
	Hides: []link.Code{
		link.CodeMinionUnresponsive, link.CodeNotConnected, link.CodeRequestsFailing, link.CodeCannotTell,
	},
	fault: tooManyFiles,
	find: fromStart(link.CodeOutOfDescriptors, link.Finding{
		Summary: tooManyFiles + ".", Cure: &link.Request{Action: link.Restart},
	}),
}

const (
	tooManyFiles = "The minion cannot start jobs: it has too many open files"
	noCache      = "The minion cannot start jobs: it cannot write its cache"
	badKeyFiles  = "The minion cannot authenticate: its key files are not valid"
)

var diskFull = rule{
	Code:    link.CodeDiskFull,
	step:    link.StepDaemon,
	Meaning: "Salt cannot write its cache. Each job writes a file there first, so each job fails.",
	Seen: "The file system of `cachedir` has no space left. On Linux also: it has no inodes left or is read-only, " +
		"or the daemon may not write to the directory." + orByCrash,
	remedy: func(s *scene) string {
		return fmt.Sprintf("Free space for %s, or let the minion write there again. It needs no restart.",
			s.Resources.Cache.Dir)
	},
	Hides: []link.Code{link.CodeNotConnected},
	fault: noCache,
	find:  fromStart(link.CodeDiskFull, link.Finding{Summary: noCache + "."}),
}

var minionKeyInvalid = rule{
	Code:    link.CodeMinionKeyInvalid,
	step:    link.StepAuthentication,
	Meaning: "The minion's own key files are empty, cut short or unreadable, so it cannot authenticate.",
	Seen:    "From the size and mode of `minion.pem`, which is not opened, and from `minion.pub`.",
	remedy: func(s *scene) string {
		return fmt.Sprintf("Restore minion.pem and minion.pub in %s from a backup, or correct their owner. "+
			"If they are lost, delete both and restart the minion, which makes a new pair. Then replace its key on "+
			"the master: `salt-key -d %s`, and after the minion's next try `salt-key -a %[2]s`.",
			s.Config.Link.PKIDir, s.quotedID())
	},
	Hides: []link.Code{
		link.CodeKeyRejected, link.CodeKeyPending, link.CodeMasterKeyMismatch, link.CodeMinionDown,
		link.CodeNotConnected,
	},
	fault: badKeyFiles,
	find: func(s *scene) []link.Finding {
		if s.Resources.KeyFault == "" || s.mode == link.ModeDisabled {
			return nil
		}
		finding := link.Finding{
			Severity: link.Critical, Summary: badKeyFiles + ".",
			Evidence: []string{s.Resources.KeyFault + "."},
		}
		if len(s.attachment.Links) > 0 {
			finding.Severity = link.Warning
			finding.Summary = "The minion's key files are not valid, so it cannot authenticate again."
		}
		return one(finding)
	},
}
