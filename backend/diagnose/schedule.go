package diagnose

import (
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
	return fmt.Sprintf("Run %s, or %s if only that job is off.", s.asAdministrator("salt-call schedule.enable"),
		s.asAdministrator("salt-call schedule.enable_job "+link.ShellWord(name)))
}
