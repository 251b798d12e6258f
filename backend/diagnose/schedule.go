package diagnose

import (
	"cmp"
	"fmt"
	"slices"

	"saltlink/backend/attach"
	"saltlink/backend/link"
	"saltlink/probes/bus"
	"saltlink/probes/release"
)

const (
	aliveJobPrefix = "__master_alive_"
	failbackJob    = "__master_failback"
	mineJob        = "__mine_interval"
	wipedByPillar  = "3007 and 3008 drop the alive and failback jobs when the pillar is refreshed before a " +
		"switch and again after it."
	wipedEvidence = "The daemon's live schedule lacks the job. " + wipedByPillar
)

// aliveCheckRuns tells whether the daemon runs Salt's alive check.
// Some releases start one after a reconnect even with no interval.
func (s *scene) aliveCheckRuns() bool {
	if s.switchedOff(s.currentAliveJob()) || s.scheduleWiped() {
		return false
	}
	return len(attach.AliveJobs(s.Observation)) > 0 || s.aliveJobExpected()
}

func (s *scene) aliveJobExpected() bool {
	configured := s.Config.Link.AliveInterval > 0 && !s.SaltHas(release.RunsNoAliveJob)
	return configured && (s.Loop == nil || !s.Loop.Listed || len(s.EditedFiles("master_alive_interval")) == 0)
}

// currentAliveJob names the job of the minion's only link, or is empty.
func (s *scene) currentAliveJob() string {
	if links := s.attachment.Links; len(links) == 1 && links[0].Master != attach.Unlisted {
		return aliveJobPrefix + s.Masters[links[0].Master].SaltName()
	}
	return ""
}

func (s *scene) awayFromFirst() bool {
	return s.mode == link.ModeFailover && len(s.attachment.Links) == 1 && s.attachment.Links[0].Master > 0
}

func (s *scene) switchedOff(name string) bool {
	return s.Loop != nil &&
		slices.ContainsFunc(s.Loop.Jobs, func(job bus.Job) bool { return job.Name == name && job.Disabled })
}

// scheduleWiped tells that the link's jobs are gone for good.
// Older releases may empty the schedule for a moment at each switch, so there an empty one proves nothing.
func (s *scene) scheduleWiped() bool {
	if !s.SaltHas(release.DropsJobsWithPillar) || !s.aliveJobExpected() || s.currentAliveJob() == "" {
		return false
	}
	jobs := s.jobs() // nil where the loop gave no listing
	return jobs != nil && len(jobs) == 0
}

func switchedOffEvidence(name string) string {
	return "In the daemon's live schedule, " + name + " or the whole schedule is switched off."
}

func (s *scene) switchOn(name string) string {
	return fmt.Sprintf("Run %s, or %s if only that job is off.", s.call("schedule.enable"),
		s.call("schedule.enable_job "+link.ShellWord(name)))
}

// call words a call of a function in the daemon. salt-call cannot reach a proxy.
func (s *scene) call(function string) string {
	if s.Config.Daemon.ProxyID != "" {
		return "`salt " + s.quotedID() + " " + function + "` on its master"
	}
	return s.asAdministrator("salt-call " + function)
}

var mineJobMissing = rule{
	Code: link.CodeMineJobMissing,
	Meaning: "The daemon no longer runs `mine.update` on a timer, so its mine data grows old. 3006 and 3007 drop " +
		"that job when they switch masters. saltlink puts it back after its own moves.",
	Seen: "`mine_enabled` is on, and the daemon's live schedule lacks `" + mineJob + "`. It is a warning where the " +
		"config sets `mine_functions`, and else advice: saltlink cannot see whether the pillar sets them.",
	remedy: func(s *scene) string {
		minutes := cmp.Or(int(s.Config.Link.MineInterval.Minutes()), 60)
		return "Run " + s.call(fmt.Sprintf(
			"schedule.add %s function=mine.update minutes=%d return_job=False", mineJob, minutes)) +
			", or restart the minion."
	},
	find: func(s *scene) []link.Finding {
		if !s.usesMasters() || s.Config.Link.MineInterval <= 0 || s.Loop == nil || !s.Loop.Listed ||
			len(s.attachment.Links) == 0 ||
			slices.ContainsFunc(s.Loop.Jobs, func(job bus.Job) bool { return job.Name == mineJob }) {
			return nil
		}
		finding := link.Finding{
			Severity: link.Info, Summary: "The mine job is gone, so mine data is not refreshed on a timer.",
			Evidence: []string{"The daemon's live schedule lacks " + mineJob + "."},
		}
		if s.Config.Link.MineFunctions {
			finding.Severity = link.Warning
		}
		return one(finding)
	},
}
