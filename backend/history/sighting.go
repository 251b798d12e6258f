package history

import (
	"maps"
	"net/netip"
	"time"

	"saltlink/backend/history/internal/source"
	"saltlink/internal/list"
)

// Sighting is one look at the process list and the socket table.
type Sighting struct {
	At time.Time
	// DaemonKnown is false when the processes could not be seen. With it, a PID of 0 means that no daemon runs.
	DaemonKnown bool
	PID         int
	Started     time.Time
	// LinksKnown is false when the daemon's sockets could not be seen.
	LinksKnown bool
	Links      []Link
	// Addresses names the masters, as configured, by address. They are remembered from look to look.
	Addresses map[netip.Addr]string
}

// Link is the daemon's connection to a master's publish port.
type Link struct {
	// Master is the name as configured.
	Master string
	Local  netip.AddrPort
	// Dead marks a connection that cannot carry jobs. Its time counts as time on no master.
	Dead bool
	// Silent is the last sign of life from a master that has stopped answering. A dead link has been dead since then.
	Silent time.Time
}

// Saw takes a look at the daemon and its links. Call it before Recent and History, which name masters by its addresses.
func (t *Timeline) Saw(s Sighting) {
	t.mu.Lock()
	defer t.mu.Unlock()
	// The monotonic reading stands still while the host sleeps, which would hide that nobody watched.
	s.At = s.At.Round(0)
	if s.At.Before(t.live.Last.At) {
		t.rewind(s.At)
	}
	addresses := map[netip.Addr]string{}
	maps.Copy(addresses, t.masters.Addresses)
	maps.Copy(addresses, s.Addresses)
	if !maps.Equal(addresses, t.masters.Addresses) {
		t.masters.Addresses = addresses
		t.live.Changes++
	}
	t.live.Saw(source.Sighting{
		At: s.At, Started: s.Started, DaemonKnown: s.DaemonKnown, LinksKnown: s.LinksKnown, PID: s.PID,
		Links: list.Map(s.Links, func(l Link) source.Link { return source.Link(l) }),
	}, t.masters.ActiveActive())
	t.announce()
}
