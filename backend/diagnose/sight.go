package diagnose

import (
	"fmt"
	"slices"

	"saltlink/backend/link"
	"saltlink/probes/bus"
	"saltlink/probes/master"
)

var hostUnreachable = rule{
	Code: link.CodeHostUnreachable,
	Meaning: "saltlink could not look at a remote host, so nothing is known of its minion, which may be healthy. The " +
		"status is unknown.",
	Seen:   "The connection failed, or saltlink could not be started on that host. The evidence has the cause.",
	Cure:   "Make `ssh HOST true` work without a question, or ask about that one host alone.",
	blinds: true,
	find: func(s *scene) []link.Finding {
		if s.Unreachable == "" {
			return nil
		}
		return one(link.Finding{
			Severity: link.Info, Summary: sentence("Cannot look at " + s.Host + ": " + s.Unreachable),
			Evidence: []string{s.Unreachable}, Remedy: "Correct what keeps ssh or Salt from reaching the host. Its " +
				"minion may be healthy.",
		})
	},
}

var noMinion = rule{
	Code:    link.CodeNoMinion,
	Meaning: "No minion runs on this host, and none is configured. The status is unknown.",
	Seen: "No process runs `salt-minion`, and the config directory holds no minion config. " +
		"The evidence says where saltlink looked.",
	Cure:   "Name its config directory with -c DIR, or another host with -H HOST. `saltlink demo` needs no Salt.",
	blinds: true,
	find: func(s *scene) []link.Finding {
		if s.Unreachable != "" || !s.absent() || s.Config.Denied || s.Process.Denied {
			return nil
		}
		return one(link.Finding{
			Severity: link.Info, Summary: "No Salt minion runs here, and none is configured in " + s.Config.Dir + ".",
			Evidence: s.Searched,
		})
	},
}

const lacksCapability = "Give the container the capability SYS_PTRACE, or run saltlink on its host."

var needsPrivilege = rule{
	Code: link.CodeNeedsPrivilege,
	Meaning: "This user may not see all that a verdict needs. What can be seen is shown, and the status is unknown " +
		"unless that is already critical.",
	Seen:   "Reading the config, the daemon's sockets, its event bus or the minion's public key was denied.",
	Cure:   "Run saltlink with `sudo`, or as Administrator on Windows. For root: " + lacksCapability,
	Hides:  []link.Code{link.CodeCannotTell},
	blinds: true,
	find: func(s *scene) []link.Finding {
		var hidden []string
		for _, part := range []struct {
			denied bool
			name   string
		}{
			{s.Config.Denied, "the minion's config"},
			{s.Process.Denied, "whether the daemon runs"},
			{s.Sockets.Denied, "which master the daemon is connected to"},
			{s.Loop != nil && s.Loop.Failure == bus.Denied, "whether its event loop answers"},
			{slices.ContainsFunc(s.Masters, func(m link.MasterFacts) bool {
				return m.Rehearsal != nil && m.Rehearsal.Key == master.KeyNoRights
			}), "its keys"},
		} {
			if part.denied {
				hidden = append(hidden, part.name)
			}
		}
		if len(hidden) == 0 {
			return nil
		}
		if s.Root && s.OS != "windows" {
			return one(link.Finding{
				Severity: link.Info, Summary: fmt.Sprintf("Even root cannot see %s here.", hidden[0]),
				Evidence: []string{"Hidden from this user: " + link.Join(hidden) + "."}, Remedy: lacksCapability,
			})
		}
		advice := "run with sudo"
		if s.OS == "windows" {
			advice = "run as Administrator"
		}
		return one(link.Finding{
			Severity: link.Info, Summary: fmt.Sprintf("This user cannot see %s: %s.", hidden[0], advice),
			Evidence: []string{"Hidden from this user: " + link.Join(hidden) + "."},
			Remedy: fmt.Sprintf("Run %s, which adds %s, and allows actions.",
				s.asAdministrator("saltlink"), link.Join(hidden)),
		})
	},
}

var cannotTell = rule{
	Code: link.CodeCannotTell,
	Meaning: "A probe failed for another reason than rights, so the connection can be called neither healthy nor " +
		"down. The status is unknown.",
	Seen: "The process or socket table could not be read; the pid file names a process that is not known as Salt's; " +
		"the daemon is in a container that cannot be entered; " +
		"its event bus is not where the config puts it; its sockets fit two masters equally; " +
		"or its master cannot be pinged, because the config's transport or port is no longer the daemon's.",
	Cure:   "The finding says what to do.",
	blinds: true,
	find: func(s *scene) []link.Finding {
		what, remedy := s.blindSpot()
		if what == "" {
			return nil
		}
		return one(link.Finding{
			Severity: link.Info, Summary: sentence("Cannot tell " + what), Evidence: s.daemonEvidence(), Remedy: remedy,
		})
	},
}

func (s *scene) blindSpot() (what, remedy string) {
	const again = "Check again. `salt ID test.ping` on a master tells whether the connection works."
	daemon := s.Process.Daemon
	unprobed := s.mastersWhere(func(m masterScene) bool {
		return m.link != nil && m.failed(master.TLS, master.NotProbed)
	})
	switch {
	case s.Config.Limit != nil:
		return "what the config says: " + s.Config.Limit.Error(),
			"Salt itself may load it. Remove that cause, and check again."
	case daemon == nil && s.Process.Problem != "":
		return "whether the daemon runs: " + s.Process.Problem, again
	case daemon == nil:
		return "", ""
	case daemon.Foreign:
		return "the connection from here: the daemon runs in another network namespace",
			"Run " + s.asAdministrator("saltlink check") + " on its host. " +
				"If the container has a user namespace of its own, run saltlink in it."
	case !s.Sockets.Read:
		return "which master it is on: " + s.Sockets.Problem, again
	case !s.attachment.Known && len(s.attachment.Rivals) > 1:
		return fmt.Sprintf("whether it is on %s or %s: its sockets fit both",
				s.attachment.Rivals[0].Name, s.attachment.Rivals[1].Name),
			"Run `saltlink check --deep`, which asks each master for its publish port. `salt ID test.ping` on each " +
				"master also shows it."
	case len(unprobed) > 0:
		return fmt.Sprintf("whether %s answers: %s", unprobed[0].name, Trouble(*unprobed[0].reached.Probe)), again
	case s.Loop != nil && answerOf(&s.Loop.Answer) == link.Unsure && !s.adrift() && !s.IsSyndic():
		return "whether the daemon's event loop answers: " + s.Loop.Detail,
			"Compare id, sock_dir and ipc_mode in `saltlink config` with those that the daemon started with."
	default:
		return "", ""
	}
}
