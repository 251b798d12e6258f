package diagnose

import (
	"fmt"
	"slices"
	"time"

	"saltlink/backend/attach"
	"saltlink/backend/link"
	"saltlink/internal/list"
	"saltlink/probes/master"
	"saltlink/probes/release"
	"saltlink/probes/sockets"
)

var minionDown = rule{
	Code:    link.CodeMinionDown,
	step:    link.StepDaemon,
	Meaning: "A minion is configured here, and its daemon does not run.",
	Seen: "Neither the pid file nor the process table has a daemon for this config directory. " +
		"A supervisor or a leftover job alone is no daemon.",
	remedy: func(s *scene) string {
		return "See why it ended in " + s.Config.Link.LogFile + ", then start it with " +
			s.asAdministrator("saltlink restart") + "."
	},
	find: func(s *scene) []link.Finding {
		if !s.down() || s.Config.Link.Masterless {
			return nil
		}
		return one(link.Finding{
			Severity: link.Critical, Summary: "The minion is not running.", Evidence: s.daemonEvidence(),
			Cure: &link.Request{Action: link.Restart},
		})
	},
}

var minionUnresponsive = rule{
	Code: link.CodeMinionUnresponsive,
	step: link.StepDaemon,
	Meaning: "The daemon's process exists, but its event loop does not run. It runs no jobs, although its sockets " +
		"look healthy.",
	Seen: "The process is stopped, or it is connected and does not answer a request for its schedule on its own " +
		"event bus. A daemon may block its event loop while it tries to connect. So silence counts for a daemon with " +
		"no master only if it uses ws, is over a minute old, and its masters' names resolve. It is also the code for " +
		"a job that crashed lately with a system error that has no code of its own.",
	Cure: "Continue a stopped process with `kill -CONT`. Otherwise run `saltlink restart`, which saves the evidence " +
		"first.",
	Hides: []link.Code{link.CodeNotConnected, link.CodeCannotTell},
	fault: "The minion's jobs crash with a system error",
	find: func(s *scene) []link.Finding {
		daemon := s.daemon()
		switch {
		case s.start.code == link.CodeMinionUnresponsive:
			return fromStart(s.start.code, link.Finding{
				Summary: "The minion cannot start jobs: the last one crashed with a system error.",
				Remedy:  "Read the traceback in " + s.Config.Link.LogFile + ", and remove its cause.",
			})(s)
		case daemon == nil || daemon.Answers != link.No:
			return nil
		case s.Process.Daemon.Stopped:
			return one(link.Finding{
				Severity: link.Critical, Summary: "The minion's process is stopped, so it runs no jobs.",
				Evidence: s.daemonEvidence(),
				Remedy: fmt.Sprintf("Continue it with %s, or detach the debugger that holds it.",
					s.asAdministrator(fmt.Sprint("kill -CONT ", daemon.PID))),
			})
		case len(s.attachment.Links) == 0 && s.spinsOnClosedStream():
			return one(link.Finding{
				Severity: link.Critical,
				Summary: "The minion hangs, so it runs no jobs. Over ws that happens when its master closes the " +
					"connection.", Evidence: s.daemonEvidence(),
				Remedy: "Run `saltlink restart` once the first master in its list answers, or put another first. " +
					"Over ws the minion hangs on a master that is down.",
			})
		case len(s.attachment.Links) == 0:
			return nil
		}
		return one(link.Finding{
			Severity: link.Critical, Summary: "The minion's event loop does not answer, so it runs no jobs.",
			Evidence: s.daemonEvidence(), Cure: &link.Request{Action: link.Restart},
			Remedy: "It hangs, or is blocked for a while by a slow grain or an overloaded host. Check again. If it " +
				"still does not answer, run `saltlink restart`.",
		})
	},
}

// spinsOnClosedStream tells why a ws daemon with no link is silent: it reads its closed subscription over and over.
// Only its start and the lookup of a name block its loop otherwise.
func (s *scene) spinsOnClosedStream() bool {
	lookingUp := slices.ContainsFunc(s.masters, func(m masterScene) bool {
		return m.failed(master.NoSuchName, master.LookupTimeout)
	})
	return s.SaltHas(release.SpinsOnClose) && !lookingUp && s.At.Sub(s.Process.Daemon.Started) > time.Minute
}

var minionDuplicate = rule{
	Code: link.CodeMinionDuplicate,
	Meaning: "Two daemons run with one config, as after a start with the pid file gone. Both take every job, " +
		"and the later one has the event bus, so saltlink moves neither.",
	Seen: "From the processes' titles, which Salt sets on Unix where Python has `setproctitle`.",
	Cure: "End the one that the service manager does not know, with its supervisor, and then run `saltlink restart`.",
	find: func(s *scene) []link.Finding {
		if s.daemon() == nil || len(s.Process.Twins) == 0 {
			return nil
		}
		evidence := s.daemonEvidence()
		for _, pid := range s.Process.Twins {
			evidence = append(evidence, fmt.Sprintf("Pid %d is a daemon with the config in %s too.", pid, s.Config.Dir))
		}
		return one(link.Finding{
			Severity: link.Warning, Summary: "More than one daemon runs with this config, so a job may run twice.",
			Evidence: evidence,
		})
	},
}

var notConnected = rule{
	Code: link.CodeNotConnected,
	step: link.StepAuthentication,
	Meaning: "The daemon runs and has no master, so it receives no jobs. saltlink found no cause. With active-active " +
		"it is a warning for each master that answers and has no connection. If a deep check finds no cause and the " +
		"minion stays away, `saltlink restart` helps.",
	Seen: "The daemon holds no established socket to a publish port. A check first waits a moment for a switch that " +
		"is under way.",
	Cure:  "Run `saltlink check --deep`, which tests the keys.",
	fault: onNoMaster,
	find: func(s *scene) []link.Finding {
		if s.adrift() {
			return one(s.unconnected(link.Critical, onNoMaster+"."))
		}
		return eachMaster(func(s *scene, m masterScene) *link.Finding {
			if s.mode != link.ModeActiveActive || len(s.attachment.Links) == 0 || !m.spare() {
				return nil
			}
			finding := s.unconnected(link.Warning,
				m.name+" answers, but the minion is not connected to it. Its jobs are lost.")
			return &finding
		})(s)
	},
}

const onNoMaster = "The minion is not connected to a master, so it receives no jobs"

func (s *scene) unconnected(severity link.Severity, summary string) link.Finding {
	finding := link.Finding{Severity: severity, Summary: summary, Evidence: s.daemonEvidence()}
	answering := s.mastersWhere(masterScene.spare)
	if len(answering) > 0 {
		finding.Evidence = append(finding.Evidence, "Answering a ping: "+link.Join(names(answering))+".")
	}
	if s.Salt.SignInRace && s.mode == link.ModeFailover {
		finding.Evidence = append(finding.Evidence,
			"This release can stop trying for good if it changes master with a request under way. "+
				"Its log then has `no attribute '_creds'`, and only a restart helps.")
	}
	dialling := slices.DeleteFunc(s.dialling(), func(socket sockets.Socket) bool {
		return attach.IsRequest(s.Observation, socket)
	})
	switch {
	case len(dialling) > 0:
		finding.Remedy = fmt.Sprintf("Check the firewalls between this host and %s: the daemon's connection to it "+
			"gets no answer.",
			dialling[0].Remote)
	case slices.ContainsFunc(s.Masters, func(m link.MasterFacts) bool { return m.Rehearsal != nil }):
		finding.Remedy = "It may be between two attempts, or waiting for its next alive check. Check again; " +
			"if nothing changes, run `saltlink restart`."
	}
	return finding
}

func (s *scene) dialling() []sockets.Socket {
	return list.Where(s.Sockets.Sockets, func(socket sockets.Socket) bool {
		return s.ownerOf(socket) == ownerDaemon && socket.State == sockets.SynSent
	})
}

func (s *scene) daemonEvidence() []string {
	daemon := s.daemon()
	if daemon == nil {
		kind := s.Config.Daemon.Kind()
		evidence := []string{fmt.Sprintf("No %s daemon runs with the config in %s.", kind.Program, s.Config.Dir)}
		if s.Config.Daemon.ProxyID != "" {
			evidence = append(evidence, "If this proxy is no longer in use, remove "+s.Config.Key()+".")
		}
		if s.Process.Supervisor != 0 {
			evidence = append(evidence,
				fmt.Sprintf("Its supervisor, pid %d, runs: it may be starting one.", s.Process.Supervisor))
		}
		return evidence
	}
	evidence := lines(
		fmt.Sprintf("The daemon is pid %d, started %s ago.", daemon.PID, link.Span(s.At.Sub(daemon.Started))),
		daemon.Answers.Word("Its event loop answers on its event bus.",
			"Its event loop does not answer on its event bus.", ""),
	)
	for _, socket := range s.sockets() {
		if socket.Owner != ownerDaemon {
			continue
		}
		line := fmt.Sprintf("It holds %s -> %s, %s", socket.Local, socket.Remote, socket.State)
		if socket.Health != nil && socket.Health.ReceiveQueue > 0 {
			line += fmt.Sprintf(", with %d bytes unread", socket.Health.ReceiveQueue)
		}
		evidence = append(evidence, line+".")
	}
	return evidence
}
