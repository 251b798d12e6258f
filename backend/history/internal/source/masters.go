package source

import (
	"net/netip"
	"slices"

	"saltlink/backend/link"
	"saltlink/probes/config"
	"saltlink/probes/release"
)

// Masters is what the config and the resolver say of the masters. Its zero value suits a log from elsewhere.
type Masters struct {
	Config    config.Link
	Addresses map[netip.Addr]string
}

// Name turns a host or an address into the master's entry in the config, where just one fits.
func (m Masters) Name(text string) string {
	var fitting []string
	for _, master := range m.Config.Masters {
		if master.Host == text || master.Entry == text {
			fitting = append(fitting, master.Entry)
		}
	}
	if len(fitting) == 1 {
		return fitting[0]
	}
	if len(m.Addresses) > 0 && len(fitting) == 0 {
		if address, err := netip.ParseAddr(text); err == nil && m.Addresses[address] != "" {
			return m.Addresses[address]
		}
	}
	return text
}

func (m Masters) Knows(name string) bool {
	return slices.ContainsFunc(m.Config.Masters, func(c config.Master) bool { return c.Entry == name })
}

func (m Masters) CanBeSame(a, b string) bool { return a == b || !m.Knows(a) || !m.Knows(b) }

func (m Masters) ActiveActive() bool {
	return len(m.Config.Masters) > 1 && m.Config.MasterType == "str"
}

func (m Masters) failsBack() bool {
	hasJob := !release.Of("", m.Config.Transport).Has(release.RunsNoAliveJob)
	return m.Config.Failback && hasJob && m.Config.AliveInterval > 0
}

// Rename names the entry's masters as configured, and puts a guessed kind right where the config tells.
func (m Masters) Rename(e *Entry) *Entry {
	e.From, e.To = m.Name(e.From), m.Name(e.To)
	if e.IsArrival() && e.To == "" && len(m.Config.Masters) == 1 {
		e.To = m.Config.Masters[0].Entry
	}
	switch {
	case !e.Guessed || !e.Kind.IsSwitch() || !m.Knows(e.To):
	case e.From == e.To || e.To != m.Config.Masters[0].Entry:
		e.Kind = SwitchKind(e.From, e.To)
	case m.failsBack() && !e.Detoured:
		e.Kind = link.EventFailback
	}
	e.From, e.To = link.Clean(e.From), link.Clean(e.To)
	return e
}
