package fix

import (
	"fmt"
	"slices"

	"saltlink/backend/link"
	"saltlink/internal/list"
	"saltlink/probes/config"
	"saltlink/probes/release"
)

// A cure sets options in the drop-in.
type cure struct {
	code link.Code
	// settings gives the options to set, or why setting them would not help.
	settings func(Target, config.Link) ([]setting, *link.Refusal)
}

// A setting is one line of the drop-in. Its value is written as config.Value prints it.
type setting struct{ name, value string }

func (s setting) String() string { return s.name + ": " + s.value }

var cures = []cure{
	{link.CodeWrongPort, publishPort},
	{link.CodeExitsOnMasterLoss, always(setting{"master_tries", "-1"})},
	{link.CodeAliveCheckOff, aliveInterval},
	{link.CodeKeepaliveDefault, always(
		setting{"tcp_keepalive", "True"},
		setting{"tcp_keepalive_idle", "30"},
		setting{"tcp_keepalive_cnt", "3"},
		setting{"tcp_keepalive_intvl", "10"},
	)},
	{link.CodeLogHidesFailovers, logLevel},
}

func always(settings ...setting) func(Target, config.Link) ([]setting, *link.Refusal) {
	return func(Target, config.Link) ([]setting, *link.Refusal) { return settings, nil }
}

// publishPort needs one port for all masters, since a minion that has the option subscribes there on each of them.
func publishPort(target Target, _ config.Link) ([]setting, *link.Refusal) {
	var ports []int
	var seen []string
	for _, master := range target.Masters {
		if master.PublishPort != 0 {
			ports = append(ports, master.PublishPort)
			seen = append(seen, fmt.Sprintf("%s on %d", master.Name, master.PublishPort))
		}
	}
	switch len(slices.Compact(ports)) {
	case 0:
		return nil, refuse("Try again when a master answers and accepts this minion's key.",
			"No master's publish port could be found out.")
	case 1:
		return []setting{{"publish_port", fmt.Sprint(ports[0])}}, nil
	}
	return nil, refuse("Give all masters the same publish_port, or set master_alive_interval: 0.",
		"The masters publish on different ports (%s), and a minion can be told only one.", link.Join(seen))
}

// aliveInterval turns the check on only where it will tell the truth: a check that always fails drops a healthy link.
func aliveInterval(target Target, now config.Link) ([]setting, *link.Refusal) {
	other, differs := list.Find(target.Masters, func(m link.Master) bool {
		return m.PublishPort != 0 && m.PublishPort != now.PublishPort
	})
	switch {
	case release.Of(target.Installation.SaltVersion, now.Transport).Has(release.RunsNoAliveJob):
		return nil, refuse("", "Salt runs no alive check over %s, whatever the interval.", now.Transport)
	case now.AliveInterval > 0:
		return nil, refuse("", "The alive check is on already, every %s.", link.Span(now.AliveInterval))
	case target.Check == link.CheckLocalEnd:
		return nil, refuse("Run `saltlink fix alive-check-wrong-end` first.",
			"The installed alive check reads the wrong end of the socket, and would drop a healthy connection at "+
				"every interval.")
	case differs:
		return nil, refuse("Run `saltlink fix alive-check-wrong-port` first.",
			"%s publishes on port %d, so the alive check, which looks for %d, would drop a healthy connection at "+
				"every interval.",
			other.Name, other.PublishPort, now.PublishPort)
	}
	return []setting{{"master_alive_interval", "30"}}, nil
}

func logLevel(_ Target, now config.Link) ([]setting, *link.Refusal) {
	if now.LogsFailovers() {
		return nil, refuse("", "The log file's level is %s, which shows failovers already.", now.LogLevel)
	}
	return []setting{{"log_level_logfile", "info"}}, nil
}

// unseenPorts warns of the masters that a new publish_port may not suit.
func unseenPorts(target Target, code link.Code) (steps []string) {
	for _, master := range target.Masters {
		if code == link.CodeWrongPort && master.PublishPort == 0 {
			steps = append(steps,
				fmt.Sprintf("The publish port of %s could not be found out. "+
					"The minion will use the new port there too.", master.Name))
		}
	}
	return steps
}
