// Package sockets reads the TCP connections that bear on a Salt link, and who holds them.
package sockets

import (
	"cmp"
	"context"
	"net"
	"net/netip"
	"os"
	"slices"
	"time"
)

// The states that callers tell apart. Others keep their usual names.
const (
	Established = "ESTABLISHED"
	SynSent     = "SYN_SENT"
)

// maxOthers bounds the sockets of other processes in a table: a host that is also a master has thousands.
const maxOthers = 32

// Socket is one TCP connection.
type Socket struct {
	Local  netip.AddrPort `json:"local"`
	Remote netip.AddrPort `json:"remote"`
	State  string         `json:"state"`
	// PID is Query.PID whenever that process holds the socket, even if its children do too. It is 0 when unknown.
	PID     int    `json:"pid,omitempty"`
	Program string `json:"program,omitempty"`
	// Descriptor is the socket's number in the process that was asked about. Only Linux tells it.
	Descriptor int `json:"descriptor,omitempty"`
	// Generation is higher for a socket that appeared in a later table. See Table.Follow.
	Generation int `json:"generation,omitempty"`
	// Health is nil where the platform does not tell.
	Health *Health `json:"health,omitempty"`
}

// Health is what the kernel knows of a connection.
type Health struct {
	RTT          time.Duration `json:"rtt_ns"`
	SendQueue    uint32        `json:"send_queue"`
	ReceiveQueue uint32        `json:"receive_queue"`
	// Retransmits counts over the connection's life; Unanswered counts retransmits and probes since the peer last
	// answered.
	Retransmits uint32        `json:"retransmits"`
	Unanswered  uint32        `json:"unanswered"`
	LastData    time.Duration `json:"last_data_ns"`
	// LastSent is how long ago this end sent data.
	LastSent time.Duration `json:"last_sent_ns,omitempty"`
	// LastHeard is how long ago the peer sent anything, an acknowledgement included. It is 0 when not known.
	LastHeard time.Duration `json:"last_heard_ns,omitempty"`
	// NoData tells that the peer has sent no data yet.
	NoData bool `json:"no_data,omitempty"`
	// NextProbe is the time left on the keepalive timer, or 0.
	NextProbe time.Duration `json:"next_probe_ns,omitempty"`
}

// Query selects sockets: all those of one process, and anyone's with Port at either end.
type Query struct {
	PID int
	// Children are looked at first when a socket is not the process's own.
	Children []int
	Port     uint16
}

// Table is the answer to a query.
type Table struct {
	Sockets []Socket `json:"sockets"`
	// Read tells that the host's table was read. When it was not, Problem says why.
	Read    bool   `json:"read"`
	Problem string `json:"problem,omitempty"`
	// Denied tells that rights were lacking to see which sockets the process holds.
	Denied bool `json:"denied,omitempty"`
	// Addresses are those of this host's interfaces, and nil when they could not be listed.
	Addresses []netip.Addr `json:"addresses"`
}

// Gone tells whether the address is known to be on none of this host's interfaces.
func (t Table) Gone(address netip.Addr) bool {
	return t.Addresses != nil && !address.IsLoopback() && !slices.Contains(t.Addresses, address)
}

func (r *Reader) Read(ctx context.Context, query Query) Table {
	table, err := r.read(ctx, query)
	if err != nil {
		return Table{Problem: err.Error()}
	}
	table.Read, table.Addresses = true, hostAddresses()
	table.Sockets = bounded(table.Sockets, query)
	return table
}

// bounded drops this program's own probes, and beyond maxOthers those sockets of other processes that could not change
// an alive check.
func bounded(all []Socket, query Query) []Socket {
	slices.SortFunc(all, func(a, b Socket) int { return cmp.Or(a.Remote.Compare(b.Remote), a.Local.Compare(b.Local)) })
	kept, seen, others := []Socket{}, map[Socket]bool{}, 0
	for _, socket := range all {
		if socket.PID == os.Getpid() && socket.PID != query.PID {
			continue
		}
		if query.PID == 0 || socket.PID != query.PID {
			serving := Socket{Local: socket.Local, State: socket.State}
			if socket.Remote.Port() == query.Port {
				serving = Socket{Remote: socket.Remote, State: socket.State}
			}
			if others++; others > maxOthers && seen[serving] {
				continue
			}
			seen[serving] = true
		}
		kept = append(kept, socket)
	}
	return kept
}

func hostAddresses() (addresses []netip.Addr) {
	networks, _ := net.InterfaceAddrs()
	for _, network := range networks {
		if prefix, err := netip.ParsePrefix(network.String()); err == nil {
			addresses = append(addresses, prefix.Addr().Unmap())
		}
	}
	return addresses
}

// Follow numbers the sockets in the order of their appearance, given the table that was read before.
func (t Table) Follow(before Table) {
	type ends struct{ local, remote netip.AddrPort }
	known, next := map[ends]int{}, 0
	for _, socket := range before.Sockets {
		known[ends{socket.Local, socket.Remote}], next = socket.Generation, max(next, socket.Generation+1)
	}
	for i, socket := range t.Sockets {
		generation, seen := known[ends{socket.Local, socket.Remote}]
		if t.Sockets[i].Generation = generation; !seen {
			t.Sockets[i].Generation = next
		}
	}
}
