package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"saltlink/backend/attach"
	"saltlink/backend/link"
	"saltlink/internal/list"
	"saltlink/probes/install"
	"saltlink/probes/release"
)

const fixedReleases = "Salt 3006.10 and 3007.2 have the fix."

var wrongEnd = rule{
	Code: link.CodeWrongEnd,
	Meaning: "On Windows, Salt 3006.8, 3006.9 and 3007.1 look for the publish port at the local end of the socket. " +
		"Their alive check always fails, so the minion drops a healthy connection every `master_alive_interval`, and " +
		"each reconnect sends a start event. It is only advice while no alive check runs.",
	Seen: "From the `win_status.py` in use, not from the release, since people patch it. Or from behaviour: " +
		"losses in step with the alive job while the master answers.",
	remedy: func(s *scene) string {
		return "Run " + s.asAdministrator("saltlink fix alive-check-wrong-end") +
			", which changes two lines and needs no restart. " + fixedReleases
	},
	Hides: []link.Code{link.CodeNotConnected, link.CodeFlapping},
	find: func(s *scene) []link.Finding {
		if s.Check.Method == install.LocalEnd {
			return one(s.wrongEndInFile())
		}
		return s.wrongEndInBehaviour()
	},
}

func (s *scene) wrongEndInFile() link.Finding {
	finding := link.Finding{
		Severity: link.Info,
		Summary:  "Salt's alive check has a bug. It does no harm here for now.",
		Evidence: []string{fmt.Sprintf("%s:%d tests the local end: %s", s.Check.File, s.Check.Line, s.Check.Text)},
		Cure:     &link.Request{Action: link.Fix, Code: link.CodeWrongEnd},
	}
	// With the master on this host the faulty test finds the master's end of the link, and passes.
	fooled := slices.ContainsFunc(s.masters, func(m masterScene) bool {
		return m.link != nil && s.aliveCheck(m).LocalEnd == link.Yes
	})
	switch {
	case !s.aliveCheckRuns() || (fooled && s.flap == nil):
	case s.down() || !slices.ContainsFunc(s.masters, func(m masterScene) bool { return m.answers() != link.No }) ||
		(s.adrift() && s.neverConnected()):
		finding.Severity = link.Warning
		finding.Summary = "Salt's alive check will drop every connection: it reads the wrong end of the socket."
	default:
		finding.Severity = link.Critical
		finding.Summary = fmt.Sprintf("Salt drops a healthy connection every %s, so jobs are lost. Its alive check "+
			"reads the wrong end of the socket.", link.Span(s.beat()))
		finding.Evidence = append(finding.Evidence, s.dropEvidence()...)
	}
	return finding
}

// neverConnected tells a daemon that is stuck before its first link from one that is between two.
func (s *scene) neverConnected() bool { return s.Loop != nil && s.Loop.Answered && !s.Loop.Listed }

func (s *scene) wrongEndInBehaviour() []link.Finding {
	f, live := s.flap, s.mastersWhere(masterScene.live)
	if f == nil || len(live) == 0 || !s.aliveCheckRuns() ||
		!f.inStepWith(s.Config.Link.AliveInterval, s.SaltHas(release.RunsNewJobsAtOnce)) || len(s.EditedFiles()) > 0 {
		return nil
	}
	if s.anySocketAt(live[0], remoteEnd) != link.Yes || s.has(link.CodeWrongPort) {
		return nil // a sound check would fail too
	}
	remedy := "Read the status.master in use: " + cmp.Or(s.Check.File,
		"a module in module_dirs or _modules may replace Salt's") + ". " + fixedReleases
	if s.Check.Method == install.Netstat {
		remedy = "This release parses netstat's English output, which fails on a translated Windows. Upgrade: " +
			fixedReleases
	}
	return one(link.Finding{
		Severity: link.Critical, Evidence: s.dropEvidence(), Remedy: remedy,
		Summary: fmt.Sprintf("Salt drops a healthy connection every %s, so jobs are lost. Its alive check probably "+
			"reads the wrong end of the socket.", link.Span(s.beat())),
	})
}

// beat is how often the alive job runs. One with no interval runs on every pass of the scheduler.
func (s *scene) beat() time.Duration {
	if s.flap != nil && s.SaltHas(release.RunsNewJobsAtOnce) {
		return s.flap.period
	}
	return max(s.Config.Link.AliveInterval, time.Second)
}

func (s *scene) dropEvidence() []string {
	var evidence []string
	for _, m := range s.mastersWhere(masterScene.live) {
		evidence = append(evidence, describe(m.link), m.name+" answers, and the minion really is connected to it.",
			s.saltsOpinion(m))
	}
	period := s.beat()
	if s.flap != nil {
		period = s.flap.period
	}
	return lines(append(evidence, s.flap.evidence(), startsAnHour(period))...)
}

func (s *scene) has(code link.Code) bool {
	return slices.ContainsFunc(s.found, func(f link.Finding) bool { return f.Code == code })
}

func isCritical(f link.Finding) bool { return f.Severity == link.Critical }

var wrongPort = rule{
	Code: link.CodeWrongPort,
	Meaning: "A master publishes on another port than the minion's `publish_port`, which is where Salt's alive check " +
		"looks. The check always fails there, so the minion leaves a healthy master, tries the others (a firewalled " +
		"one costs jobs), and comes back although failback is off. A `publish_port` other than 4505 also overrides " +
		"the master's, and if it is wrong the minion subscribes where nothing is published.",
	Seen: "The remote port of the daemon's connection, or the port that a master names in a deep check, is not " +
		"`publish_port`.",
	fix:   "sets publish_port",
	Hides: []link.Code{link.CodeNotConnected, link.CodeFlapping, link.CodeMasterMoved},
	find:  eachMaster((*scene).wrongPortOf),
}

func (s *scene) wrongPortOf(m masterScene) *link.Finding {
	port, checked := m.PublishPort, s.Config.Link.PublishPort
	if m.link != nil {
		port = int(m.link.Socket.Remote.Port())
	}
	if port == 0 || port == checked {
		return nil
	}
	finding := &link.Finding{
		Severity: link.Warning, Cure: &link.Request{Action: link.Fix, Code: link.CodeWrongPort},
		Evidence: []string{
			fmt.Sprintf("The minion's publish_port is %d (%s).",
				checked, cmp.Or(sourcesOf(s.Config.Sources["publish_port"]), "the default")),
		},
		Remedy: s.fixAdvice(link.CodeWrongPort, fmt.Sprint("sets publish_port: ", port)),
	}
	switch {
	case m.link == nil && checked != attach.DefaultPublishPort:
		finding.Severity = s.weigh(m)
		finding.Summary = fmt.Sprintf("%s publishes on port %d, but the minion uses %d%s",
			m.name, port, checked, s.consequence(m))
	case !s.aliveCheckRuns():
		finding.Severity = link.Info
		finding.Summary = fmt.Sprintf("%s publishes on port %d, not on publish_port. An alive check would fail, but "+
			"none runs now.",
			m.name, port)
	case m.link != nil || (s.adrift() && !s.neverConnected()):
		finding.Severity = link.Critical
		finding.Summary = fmt.Sprintf("Salt drops a healthy connection every %s, so jobs are lost. %s publishes on "+
			"port %d, and the alive check looks for %d.", link.Span(s.beat()), m.name, port, checked)
		finding.Evidence = append(finding.Evidence, s.dropEvidence()...)
	default:
		finding.Summary = fmt.Sprintf("%s publishes on port %d, and the alive check looks for %d. Salt would drop a "+
			"connection to it.", m.name, port, checked)
	}
	return finding
}

var leftoverAliveJobs = rule{
	Code: link.CodeLeftoverAliveJobs,
	Meaning: "The schedule still has the alive jobs of earlier masters. They are harmless: " +
		"the daemon ignores the loss of any master but its current one.",
	Seen: "The daemon's live schedule has a `__master_alive_` job for a master that it is not connected to.",
	Cure: "No action is needed. If scheduled jobs fail, `saltlink history` shows whether the connection was lost then.",
	find: func(s *scene) []link.Finding {
		jobs := s.jobs()
		if !slices.ContainsFunc(jobs, func(job link.Job) bool { return job.Leftover }) {
			return nil
		}
		finding := link.Finding{
			Severity: link.Info, Summary: "Alive jobs of earlier masters remain. They are harmless.",
		}
		for _, job := range jobs {
			use := "in use"
			if job.Leftover {
				use = "a leftover"
			}
			finding.Evidence = append(finding.Evidence, fmt.Sprintf("%s, every %s: %s.", job.Name, job.Every, use))
		}
		if cause, found := list.Find(s.found, isCritical); found {
			finding.Remedy = fmt.Sprintf("Leave them. If scheduled jobs fail, the cause is %s: %s",
				cause.Code, cause.Summary)
		}
		return one(finding)
	},
}
