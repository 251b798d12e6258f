package observe

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"time"

	"saltlink/backend/attach"
	"saltlink/backend/link"
	"saltlink/internal/list"
	"saltlink/probes/master"
	"saltlink/probes/release"
)

const (
	keptPings     = 60
	keptAddresses = 8
	lookupTimeout = 2 * time.Second
)

func targetOf(seen link.Observation, m link.MasterFacts) master.Target {
	options, demand := seen.Config.Link, seen.Config.Link.Certificates.Demand
	return master.Target{
		Host: m.Host, Port: m.RequestPort, Transport: master.Transport(options.Transport), IPv6: options.IPv6,
		Source: cmp.Or(addressOf(options.SourceInterface, options.IPv6), options.SourceAddress), TLS: options.TLS,
		Authorities:    strings.Join(options.Certificates.Authorities, string(os.PathListSeparator)),
		AnyCertificate: demand == "CERT_NONE" || demand == "" && seen.SaltHas(release.TakesAnyCertificate),
	}
}

// addressOf gives the interface's first address, as Salt takes it for source_interface_name.
func addressOf(name string, ipv6 *bool) string {
	if name == "" {
		return ""
	}
	device, _ := net.InterfaceByName(name)
	networks, _ := device.Addrs()
	for _, network := range networks {
		prefix, err := netip.ParsePrefix(network.String())
		if err == nil && device.Flags&net.FlagUp != 0 && prefix.Addr().Is6() == (ipv6 != nil && *ipv6) {
			return prefix.Addr().String()
		}
	}
	return ""
}

// changeMaster applies a result, unless the config has dropped the master meanwhile.
func (o *Observer) changeMaster(m link.MasterFacts, change func(*link.MasterFacts)) {
	o.update(func(seen *link.Observation) {
		index := slices.IndexFunc(seen.Masters, func(other link.MasterFacts) bool { return other.Entry == m.Entry })
		if index >= 0 {
			change(&seen.Masters[index])
		}
	})
}

// resolve looks a new name up by itself, so that the daemon's socket can be named without waiting for a silent master.
func (o *Observer) resolve(ctx context.Context, m link.MasterFacts) {
	if m.Resolved || m.Invalid != "" {
		return
	}
	lookup, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	addresses, _ := net.DefaultResolver.LookupNetIP(lookup, "ip", m.Host)
	if errors.Is(ctx.Err(), context.Canceled) {
		return
	}
	o.changeMaster(m, func(m *link.MasterFacts) {
		if !m.Resolved {
			noteAddresses(m, addresses)
		}
	})
}

func (o *Observer) probe(ctx context.Context, seen link.Observation, m link.MasterFacts, ask question) master.Result {
	result := ask(ctx, targetOf(seen, m))
	if errors.Is(ctx.Err(), context.Canceled) {
		return result.Result
	}
	var addresses []netip.Addr
	for _, text := range result.Addresses {
		if address, err := netip.ParseAddr(text); err == nil {
			addresses = append(addresses, address)
		}
	}
	o.changeMaster(m, func(m *link.MasterFacts) {
		if result.Failure != master.NotProbed {
			noteAddresses(m, addresses)
		}
		noteProbe(&m.Probed, result)
	})
	return result.Result
}

func noteAddresses(m *link.MasterFacts, addresses []netip.Addr) {
	for i, address := range addresses {
		addresses[i] = plain(address)
	}
	former := slices.DeleteFunc(slices.Concat(m.Former, m.Addresses), func(address netip.Addr) bool {
		return slices.Contains(addresses, address)
	})
	m.Resolved, m.Addresses, m.Former = true, addresses, list.Last(former, keptAddresses)
}

func noteProbe(probed *link.Probed, result answer) {
	if probed.Probe == nil || probed.Probe.Answered != result.Answered {
		probed.Since, probed.Streak = time.Now(), 0
	}
	ping := link.Millis(0)
	if result.Answered {
		ping, probed.Answered = link.Millis(max(result.PingTime, time.Microsecond)), time.Now()
	}
	probed.Probe, probed.At, probed.Streak = &result.Result, time.Now(), probed.Streak+result.probes
	probed.Pings = list.Last(append(slices.Clone(probed.Pings), ping), keptPings)
}

// answered and silent are both false while the first probe is out.
func answered(probe *master.Result) bool { return probe != nil && probe.Answered }
func silent(probe *master.Result) bool   { return probe != nil && !probe.Answered }

// apart lists the links whose address the probe of the master's name may not reach.
func apart(seen link.Observation) []attach.Link {
	return slices.DeleteFunc(attach.Of(seen).Links, func(l attach.Link) bool {
		if l.Master == attach.Unlisted {
			return false
		}
		m, address := seen.Masters[l.Master], l.Request.Addr()
		if m.Probe != nil {
			return m.Probe.Address == address.String()
		}
		return slices.Equal(m.Addresses, []netip.Addr{address})
	})
}

// probeHeld probes the very address that the daemon is attached to.
func (o *Observer) probeHeld(ctx context.Context, seen link.Observation, l attach.Link, ask question) {
	result := ask(ctx, targetAt(seen, l.Request))
	if errors.Is(ctx.Err(), context.Canceled) {
		return
	}
	o.update(func(seen *link.Observation) {
		index := slices.IndexFunc(seen.Held, func(held link.HeldFacts) bool { return held.Address == l.Request })
		if index < 0 {
			index, seen.Held = len(seen.Held), append(seen.Held, link.HeldFacts{Address: l.Request})
		}
		noteProbe(&seen.Held[index].Probed, result)
	})
}
