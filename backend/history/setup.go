package history

import (
	"net/netip"
	"slices"

	"saltlink/backend/link"
	"saltlink/probes/config"
	"saltlink/probes/release"
)

// A setup is what the config and the resolver add to the marks. Its zero value suits a log from elsewhere.
type setup struct {
	link      config.Link
	addresses map[netip.Addr]string
}

// name turns a host or an address into the master's entry in the config, where just one fits.
func (s setup) name(text string) string {
	var fitting []string
	for _, master := range s.link.Masters {
		if master.Host == text || master.Entry == text {
			fitting = append(fitting, master.Entry)
		}
	}
	if len(fitting) == 1 {
		return fitting[0]
	}
	if len(s.addresses) > 0 && len(fitting) == 0 {
		if address, err := netip.ParseAddr(text); err == nil && s.addresses[address] != "" {
			return s.addresses[address]
		}
	}
	return text
}

// knows tells whether the name is a master's entry.
func (s setup) knows(name string) bool {
	return slices.ContainsFunc(s.link.Masters, func(m config.Master) bool { return m.Entry == name })
}

// canBeSame tells whether two witnesses may mean the same master.
func (s setup) canBeSame(a, b string) bool { return a == b || !s.knows(a) || !s.knows(b) }

func (s setup) activeActive() bool { return len(s.link.Masters) > 1 && s.link.MasterType == "str" }

// failsBackTo tells whether Salt would return to this master by itself.
func (s setup) failsBackTo(name string) bool {
	hasJob := !release.Of("", s.link.Transport).Has(release.RunsNoAliveJob)
	return s.link.Failback && hasJob && s.link.AliveInterval > 0 && s.isFirst(name)
}

func (s setup) isFirst(name string) bool {
	return len(s.link.Masters) > 0 && s.link.Masters[0].Entry == name
}

// rename names the mark's masters as configured, and puts a guessed kind right where the config tells.
func (s setup) rename(m *mark) *mark {
	m.From, m.To = s.name(m.From), s.name(m.To)
	if m.isArrival() && m.To == "" && len(s.link.Masters) == 1 {
		m.To = s.link.Masters[0].Entry
	}
	switch {
	case !m.Guessed || !m.Kind.IsSwitch() || !s.knows(m.To):
	case m.From == m.To || !s.isFirst(m.To):
		m.Kind = switchKind(m.From, m.To)
	case s.failsBackTo(m.To) && !m.Detoured:
		m.Kind = link.EventFailback
	}
	m.From, m.To = link.Clean(m.From), link.Clean(m.To)
	return m
}
