package diagnose

import (
	"cmp"
	"fmt"

	"saltlink/backend/link"
	"saltlink/probes/release"
)

var exitsOnMasterLoss = rule{
	Code: link.CodeExitsOnMasterLoss,
	step: link.StepDaemon,
	Meaning: "When a minion notices a loss and `master_tries` attempts to reconnect fail, it exits with status 0. " +
		"On 3006 the default is one attempt. An active-active minion thus leaves all its masters when one stops. " +
		"With one master it is only advice until it has happened.",
	Seen: "Beforehand from the config: a limited `master_tries`, and tcp, an alive check or release 3008 to notice " +
		"the loss. Afterwards, the daemon is gone and a master is silent, or the log ends with the attempts to reach " +
		"one.",
	fix:    "sets master_tries: -1",
	Hides:  []link.Code{link.CodeMinionDown},
	config: true,
	fault:  exited,
	find: func(s *scene) []link.Finding {
		options := s.Config.Link
		notices := options.AliveInterval > 0 || s.SaltHas(release.NoticesClose)
		// With the daemon gone its release may be unknown, and with it the default.
		limited := options.MasterTries != nil && *options.MasterTries > 0
		if !s.usesMasters() || !notices || (!limited && (options.MasterTries != nil || s.Salt.Version != "")) {
			return nil
		}
		lost, evidence := s.lostBeforeExit()
		finding := link.Finding{Evidence: []string{s.setting("master_tries"), s.setting("master_alive_interval")}}
		if s.SaltHas(release.RunsNoAliveJob) {
			finding.Evidence[1] = s.setting("transport")
		}
		if !limited {
			finding.Evidence[0] = "master_tries is unset, which on Salt 3006 means 1. " +
				"The installed release could not be found out."
		}
		surely := "may"
		if s.SaltHas(release.ExitsAfterTries) {
			surely = "will"
		}
		switch {
		case s.down() && lost != "":
			finding.Severity, finding.Summary = link.Critical, fmt.Sprintf(exited+".", lost)
			finding.Evidence = append(finding.Evidence, evidence,
				"Salt logs no line for that exit, so something else may have stopped it; "+
					"the service manager would show status 0.")
		case !limited:
			return nil
		case s.mode == link.ModeActiveActive:
			finding.Severity = link.Warning
			finding.Summary = fmt.Sprintf("If one master stops, the minion %s exit and run no more jobs.",
				surely)
		case s.mode == link.ModeSingle:
			finding.Severity = link.Info
			finding.Summary = fmt.Sprintf("If its master is down for long, the minion %s exit.", surely)
		default:
			return nil
		}
		return one(finding)
	},
}

const exited = "The minion is not running. It exits when it cannot reconnect to %s"

// lostBeforeExit names what a daemon that is gone seems to have lost, with the sign of it.
func (s *scene) lostBeforeExit() (lost, evidence string) {
	silent := s.mastersWhere(func(m masterScene) bool { return m.answers() == link.No })
	if len(silent) > 0 && (s.mode != link.ModeFailover || len(silent) == len(s.masters)) {
		return link.Join(names(silent)), fmt.Sprintf("%s does not answer: %s.",
			silent[0].name, Trouble(*silent[0].reached.Probe))
	}
	complaint, logged := s.complaint(link.CodeExitsOnMasterLoss)
	if !logged && s.mode != link.ModeFailover {
		complaint, logged = s.complaint(link.CodeMasterUnreachable)
	}
	if !logged {
		return "", ""
	}
	return s.nameFor(complaint.Master), "The log says: " + complaint.Line
}

// nameFor gives the configured name for a master that the log names by its address.
func (s *scene) nameFor(logged string) string {
	for _, m := range s.masters {
		if m.loggedAs(logged) {
			return m.name
		}
	}
	return cmp.Or(logged, "a master")
}
