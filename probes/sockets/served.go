package sockets

import (
	"context"
	"net/netip"
	"slices"
	"time"
)

// Served is a connection that a server on this host has accepted.
type Served struct {
	Socket
	// Heard is how long ago the peer sent anything, a bare acknowledgement included. It is known where Health is.
	Heard time.Duration

	// handle is the kernel's name for this very socket, which a later one with the same ends does not share.
	handle string
}

// Same tells whether the two are readings of one socket.
func (s Served) Same(other Served) bool {
	return s.Local == other.Local && s.Remote == other.Remote && s.handle == other.handle
}

// Service is a server's side of its connections.
type Service struct {
	// Listening holds the ports that take connections.
	Listening []uint16
	Sockets   []Served
	// Addresses are those of this host's interfaces.
	Addresses []netip.Addr
}

// Serving reads the connections to the ports, at one of the addresses or, with none given, at any.
func Serving(ctx context.Context, addresses []netip.Addr, ports ...uint16) (Service, error) {
	all, err := served(ctx, ports)
	if err != nil {
		return Service{}, err
	}
	service := Service{Addresses: hostAddresses()}
	for _, s := range all {
		at := s.Local.Addr()
		switch {
		case !slices.Contains(ports, s.Local.Port()):
		case len(addresses) > 0 && !at.IsUnspecified() && !slices.Contains(addresses, at):
		case s.Remote.Port() == 0:
			service.Listening = append(service.Listening, s.Local.Port())
		default:
			service.Sockets = append(service.Sockets, s)
		}
	}
	slices.SortFunc(service.Sockets, func(a, b Served) int { return a.Remote.Compare(b.Remote) })
	return service, nil
}
