package source

import (
	"net/netip"
	"time"
)

// BlindAfter is the longest pause between two sightings that still counts as watching.
const BlindAfter = 15 * time.Second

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
}
