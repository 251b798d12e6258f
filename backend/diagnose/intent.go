package diagnose

import (
	"fmt"
	"time"

	"saltlink/backend/link"
	"saltlink/probes/release"
)

var aliveCheckOff = rule{
	Code: link.CodeAliveCheckOff,
	Meaning: "The minion is in failover mode and nothing checks its connection: it has no `master_alive_interval`, " +
		"or the job is switched off or gone. On 3006 it stays on a master that has stopped; 3007.16 and 3008 move " +
		"when the connection closes, and never fail back. Over tcp the closing stream moves it on every release, and " +
		"the interval has no effect.",
	Seen: "From the config and the daemon's live schedule. " + wipedByPillar +
		" For the alive job, that is only advice: it returns with the next connection.",
	fix:    "sets master_alive_interval: 30",
	Hides:  []link.Code{link.CodeFailbackInactive},
	config: true,
	find: func(s *scene) []link.Finding {
		if !s.configRead() || s.mode != link.ModeFailover || s.SaltHas(release.RunsNoAliveJob) {
			return nil
		}
		finding := link.Finding{
			Severity: link.Warning,
			Summary:  "The minion runs no alive check, so it may not fail over when its master stops.",
			Evidence: []string{s.setting("master_type"), s.setting("master_alive_interval")},
		}
		switch name := s.currentAliveJob(); {
		case s.Config.Link.AliveInterval <= 0:
		case s.switchedOff(name):
			finding.Evidence, finding.Remedy = append(finding.Evidence, switchedOffEvidence(name)), s.switchOn(name)
		case s.scheduleWiped():
			finding.Severity = link.Info
			finding.Summary = "Salt has dropped its alive job. The minion still fails over if its master closes the " +
				"connection."
			finding.Evidence = append(finding.Evidence, wipedEvidence)
			finding.Remedy = "No action is needed: the job returns with the next connection."
		default:
			return nil
		}
		return one(finding)
	},
}

const failBackByHand = "Run `saltlink failback` when the first master is back, or let `saltlink serve --guard` do it."

var failbackInactive = rule{
	Code: link.CodeFailbackInactive,
	Meaning: "`master_failback` is on and can do nothing: the minion is not in failover mode; " +
		"or uses tcp, where Salt never schedules the failback job; or that job is switched off or gone.",
	Seen: "From the config and the daemon's live schedule. " + wipedByPillar + " With one master it is only advice.",
	Cure: "Set `master_type: failover` if one connection at a time is meant. Over tcp, or once the job is gone, use " +
		"`saltlink failback`, or let `saltlink serve --guard` do it.",
	config: true,
	find: func(s *scene) []link.Finding {
		if !s.configRead() || !s.Config.Link.Failback || s.hold() != nil {
			return nil
		}
		finding := link.Finding{Severity: link.Warning, Evidence: []string{s.setting("master_failback")}}
		switch {
		case s.mode == link.ModeSingle:
			finding.Severity, finding.Summary = link.Info, "master_failback does nothing with one master."
			finding.Evidence = append(finding.Evidence, s.setting("master"))
			finding.Remedy = "List the other masters, or remove the option."
		case s.mode == link.ModeActiveActive:
			finding.Summary = "master_failback does nothing without master_type: failover. The minion is on all its " +
				"masters at once."
			finding.Evidence = append(finding.Evidence, s.setting("master_type"))
			finding.Remedy = "Set master_type: failover and a master_alive_interval for one connection at a time, or " +
				"remove master_failback."
		case s.mode == link.ModeFailover && s.SaltHas(release.RunsNoAliveJob):
			finding.Summary = "The minion will never fail back: Salt runs no failback job over tcp."
			finding.Evidence, finding.Remedy = append(finding.Evidence, s.setting("transport")), failBackByHand
		case s.awayFromFirst() && s.switchedOff(failbackJob):
			finding.Summary = "The minion will not fail back by itself: its failback job is switched off."
			finding.Evidence = append(finding.Evidence, switchedOffEvidence(failbackJob))
			finding.Remedy = s.switchOn(failbackJob)
		case s.awayFromFirst() && s.scheduleWiped():
			finding.Summary = "The minion will not fail back by itself: Salt has dropped its failback job."
			finding.Evidence, finding.Remedy = append(finding.Evidence, wipedEvidence), failBackByHand
		default:
			return nil
		}
		return one(finding)
	},
}

const saltsKeepaliveIdle = 300 * time.Second

var keepaliveDefault = rule{
	Code: link.CodeKeepaliveDefault,
	Meaning: "Salt's alive check sends nothing, so only TCP keepalive ends a connection whose packets are dropped. " +
		"By default it starts after five minutes. This is advice.",
	Seen:   "`tcp_keepalive` is off, or `tcp_keepalive_idle` is 300 or more.",
	fix:    "lowers tcp_keepalive_idle to 30",
	config: true,
	find: func(s *scene) []link.Finding {
		keepalive := s.Config.Link.Keepalive
		if !s.usesMasters() || s.SaltHas(release.IgnoresKeepalive) ||
			(keepalive.On && keepalive.Idle > 0 && keepalive.Idle < saltsKeepaliveIdle) {
			return nil
		}
		summary := "Keepalive is off, so Salt never detects a dropped connection."
		if keepalive.On {
			summary = fmt.Sprintf("Salt needs over %s to detect a dropped connection.",
				link.Span(max(keepalive.Idle, saltsKeepaliveIdle)))
		}
		return one(link.Finding{
			Severity: link.Info, Summary: summary,
			Evidence: []string{s.setting("tcp_keepalive"), s.setting("tcp_keepalive_idle")},
		})
	},
}

var logHidesFailovers = rule{
	Code: link.CodeLogHidesFailovers,
	Meaning: "Above the level `info`, Salt logs no loss and no connection. " +
		"Switches between masters can still be inferred at `warning`; causes and reconnects cannot. This is advice.",
	Seen:   "From `log_level_logfile`, or else `log_level`.",
	fix:    "sets log_level_logfile: info",
	config: true,
	find: func(s *scene) []link.Finding {
		if !s.usesMasters() || s.Config.Link.LogsFailovers() {
			return nil
		}
		return one(link.Finding{
			Severity: link.Info,
			Summary:  fmt.Sprintf("At log level %s, Salt does not log lost connections.", s.Config.Link.LogLevel),
			Evidence: []string{s.setting("log_level"), s.setting("log_level_logfile")},
		})
	},
}

func (s *scene) usesMasters() bool {
	return s.configRead() && s.mode != link.ModeDisabled && !s.IsSyndic()
}
