package attach

import (
	"net/netip"
	"slices"

	"saltlink/backend/link"
	"saltlink/internal/list"
	"saltlink/probes/sockets"
)

// DefaultPublishPort is the only value of the minion's publish_port that lets the master name its own.
const DefaultPublishPort = 4505

// The weights of the signs that a socket is the link to a master. Each outweighs all those below it.
const (
	weightPortBeside = 1 << iota // the publish port is one below the request port, as by default
	weightAliveJob               // the daemon has an alive job for the master
	weightAddress                // the master's name leads, or led, to the address
	weightSignedIn               // the daemon also holds a socket to the request port
	weightPort                   // the port is the one that the minion would subscribe to
)

// pair is a socket and a master that it may lead to.
type pair struct {
	Link
	weight int
	// pending tells that a lookup which could change the answer is still out.
	pending bool
}

// held is the established sockets of the daemon, less those of its bus.
type held struct {
	link.Observation
	own []sockets.Socket
}

func heldSockets(o link.Observation) held {
	return held{o, list.Where(o.Sockets.Sockets, func(socket sockets.Socket) bool {
		return socket.PID == o.PID() && socket.State == sockets.Established && !OnBus(o, socket)
	})}
}

// OnBus tells whether the socket belongs to the minion's own event bus.
func OnBus(o link.Observation, socket sockets.Socket) bool {
	ports := []int{o.Config.Link.TCPPubPort, o.Config.Link.TCPPullPort}
	onPort := slices.Contains(ports, int(socket.Local.Port())) || slices.Contains(ports, int(socket.Remote.Port()))
	return o.Config.Link.IPCMode == "tcp" && socket.Local.Addr().IsLoopback() && onPort
}

// IsRequest tells whether the socket goes to a request port.
func IsRequest(o link.Observation, socket sockets.Socket) bool {
	port := int(socket.Remote.Port())
	return port == o.Config.Link.MasterPort ||
		slices.ContainsFunc(o.Masters, func(m link.MasterFacts) bool { return m.RequestPort == port })
}

// SubscribesAt returns the publish port that the minion would use on this master,
// or 0 when only a rehearsal could tell.
func SubscribesAt(o link.Observation, m link.MasterFacts) int {
	if port := o.Config.Link.PublishPort; port != DefaultPublishPort && len(o.EditedFiles("publish_port")) == 0 {
		return port
	}
	return m.PublishPort
}

// Leads tells whether the master's name leads to the address, or did.
func Leads(m link.MasterFacts, address netip.Addr) bool {
	return slices.Contains(m.Addresses, address) || slices.Contains(m.Former, address)
}

func (h held) pairs() []pair {
	var pairs []pair
	for _, socket := range h.own {
		if IsRequest(h.Observation, socket) {
			continue
		}
		named := false
		for index, m := range h.Masters {
			if Leads(m, socket.Remote.Addr()) {
				named = true
				pairs = h.appendPair(pairs, socket, index, weightAddress)
			}
		}
		if !named {
			pairs = h.appendStray(pairs, socket)
		}
	}
	return pairs
}

func (h held) appendPair(pairs []pair, socket sockets.Socket, index, weight int) []pair {
	m, port := h.Masters[index], int(socket.Remote.Port())
	expected := SubscribesAt(h.Observation, m)
	usual := port == h.Config.Link.PublishPort
	if expected != 0 && expected != port && (!usual || m.Rehearsal != nil) {
		return pairs
	}
	p := pair{Link: h.linkTo(socket, index, m.Entry, m.RequestPort), weight: weight}
	for sign, seen := range map[int]bool{
		weightPort: usual || expected == port, weightSignedIn: p.SignedIn, weightAliveJob: h.hasAliveJob(m),
		weightPortBeside: port == m.RequestPort-1,
	} {
		if seen {
			p.weight += sign
		}
	}
	return append(pairs, p)
}

// appendStray handles a socket to an address that no name leads to.
// The daemon may hold unrelated ones, for a log handler say.
func (h held) appendStray(pairs []pair, socket sockets.Socket) []pair {
	stray := pair{Link: h.linkTo(socket, Unlisted, socket.Remote.Addr().String(), h.Config.Link.MasterPort)}
	if int(socket.Remote.Port()) != h.Config.Link.PublishPort && !stray.SignedIn {
		return pairs
	}
	stray.pending = slices.ContainsFunc(h.Masters, func(m link.MasterFacts) bool {
		return !m.Resolved && m.Invalid == ""
	})
	if index := h.strayMaster(); index != Unlisted && !stray.pending {
		return h.appendPair(pairs, socket, index, 0)
	}
	if stray.SignedIn {
		stray.weight = weightSignedIn
	}
	if int(socket.Remote.Port()) == h.Config.Link.PublishPort {
		stray.weight += weightPort
	}
	return append(pairs, stray)
}

// strayMaster names the master of a stray socket where only one can be meant.
func (h held) strayMaster() int {
	if len(h.EditedFiles("master")) > 0 || h.Config.Problem != nil {
		return Unlisted // the daemon may have read other names
	}
	var open []int
	for index, m := range h.Masters {
		_, notAddress := netip.ParseAddr(m.Host)
		if notAddress != nil &&
			!slices.ContainsFunc(h.own, func(s sockets.Socket) bool { return Leads(m, s.Remote.Addr()) }) {
			open = append(open, index)
		}
	}
	for _, fits := range []func(link.MasterFacts) bool{
		func(link.MasterFacts) bool { return true },
		h.hasAliveJob,
		func(m link.MasterFacts) bool { return len(m.Addresses) == 0 },
	} {
		left := list.Where(open, func(index int) bool { return fits(h.Masters[index]) })
		if len(left) == 1 {
			return left[0]
		}
	}
	return Unlisted
}

func (h held) linkTo(socket sockets.Socket, index int, name string, requestPort int) Link {
	request := netip.AddrPortFrom(socket.Remote.Addr(), uint16(requestPort))
	signedIn := slices.ContainsFunc(h.own, func(s sockets.Socket) bool { return s.Remote == request })
	return Link{Master: index, Name: name, Socket: socket, Request: request, SignedIn: signedIn}
}

func (h held) hasAliveJob(m link.MasterFacts) bool {
	return slices.Contains(AliveJobs(h.Observation), m.SaltName())
}

// AliveJobs lists the masters that have an alive job in the daemon's live schedule.
func AliveJobs(o link.Observation) []string {
	var names []string
	if o.Loop != nil {
		for _, job := range o.Loop.Jobs {
			if job.Function == "status.master" && !job.Disabled {
				names = append(names, job.Master)
			}
		}
	}
	return names
}

// RequestSocket returns the socket on which the daemon last sent a request to the link's master. It may keep others.
func RequestSocket(o link.Observation, l Link) (sockets.Socket, bool) {
	found := list.Where(heldSockets(o).own, func(socket sockets.Socket) bool {
		return socket.Remote == l.Request && !o.Sockets.Gone(socket.Local.Addr())
	})
	if len(found) == 0 {
		return sockets.Socket{}, false
	}
	return slices.MinFunc(found, byAge), true
}
