// Package attach tells from an observation which masters the daemon is attached to.
//
// A link is an established socket that the daemon itself holds to a master's publish port.
// Sockets of jobs, of salt-call and of other minions never count.
package attach

import (
	"cmp"
	"net/netip"
	"slices"

	"saltlink/backend/link"
	"saltlink/internal/list"
	"saltlink/probes/release"
	"saltlink/probes/sockets"
)

// Unlisted stands for the index of a master that the config does not name.
const Unlisted = -1

// Link is one subscription of the daemon.
type Link struct {
	// Master is an index into the observation's masters, or Unlisted.
	Master int
	// Name is the entry as configured, or the address of an unlisted master.
	Name   string
	Socket sockets.Socket
	// Request is where that master takes requests, and SignedIn tells that the daemon holds a socket there too.
	Request  netip.AddrPort
	SignedIn bool
}

// Attachment is the daemon's links.
type Attachment struct {
	// Known is false when the sockets could not be seen, or could not be told apart.
	Known bool
	Links []Link
	// Rivals are sockets to further publish ports of a minion that has one link.
	// With Known false, any of them may be it.
	Rivals []Link
}

// Of reads the links off an observation.
func Of(o link.Observation) Attachment {
	daemon := o.Process.Daemon
	switch {
	case daemon == nil:
		// A config that cannot be read hides the pid file, which may be the only way to the daemon.
		return Attachment{
			Known: o.Unreachable == "" && !o.Config.Denied && !o.Process.Denied && o.Process.Problem == "",
		}
	case daemon.Foreign || !o.Sockets.Read || o.Sockets.Denied:
		return Attachment{}
	}
	held := heldSockets(o)
	pairs := held.pairs()
	if slices.ContainsFunc(pairs, func(p pair) bool { return p.pending }) {
		return Attachment{}
	}
	slices.SortStableFunc(pairs, func(a, b pair) int {
		return cmp.Or(cmp.Compare(b.weight, a.weight), byAge(a.Socket, b.Socket))
	})
	if mode := o.Mode(); mode == link.ModeSingle || mode == link.ModeFailover {
		return oneOf(pairs, o.SaltHas(release.KeepsOldSockets))
	}
	return Attachment{Known: true, Links: distinct(pairs)}
}

// oneOf takes the likeliest pair, unless another master is as likely. Two names for one request port are one master.
// Where Salt keeps its sockets to a master that it has left, the younger of two full sets is the link.
func oneOf(pairs []pair, leaks bool) Attachment {
	links := distinct(pairs)
	if len(links) == 0 {
		return Attachment{Known: true}
	}
	for _, other := range pairs[1:] {
		left := leaks && other.SignedIn && byAge(pairs[0].Socket, other.Socket) < 0
		if other.weight == pairs[0].weight && other.Request != pairs[0].Request && !left {
			return Attachment{Rivals: []Link{pairs[0].Link, other.Link}}
		}
	}
	return Attachment{Known: true, Links: links[:1], Rivals: links[1:]}
}

// byAge puts the younger subscription first. A subscriber sends only as it connects, so its last data tells its age.
func byAge(a, b sockets.Socket) int {
	if a.Health != nil && b.Health != nil {
		return cmp.Compare(a.Health.LastSent, b.Health.LastSent)
	}
	return cmp.Compare(b.Generation, a.Generation)
}

// distinct uses each socket and each master once, likeliest first.
func distinct(pairs []pair) []Link {
	var links []Link
	for _, p := range pairs {
		if !slices.ContainsFunc(links, func(l Link) bool {
			return l.Name == p.Name || SameSocket(l.Socket, p.Socket)
		}) {
			links = append(links, p.Link)
		}
	}
	return links
}

// SameSocket compares both ends.
func SameSocket(a, b sockets.Socket) bool { return a.Local == b.Local && a.Remote == b.Remote }

// To returns the link to the master with that name.
func (a Attachment) To(name string) (Link, bool) {
	return list.Find(a.Links, func(l Link) bool { return l.Name == name })
}

// Same tells whether both hold the very same sockets.
func (a Attachment) Same(b Attachment) bool {
	return a.Known == b.Known && len(a.Links) == len(b.Links) && !slices.ContainsFunc(a.Links, func(l Link) bool {
		other, ok := b.To(l.Name)
		return !ok || !SameSocket(l.Socket, other.Socket)
	})
}
