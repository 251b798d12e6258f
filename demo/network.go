package demo

import (
	"errors"
	"math/rand/v2"
	"net"
	"net/netip"
	"slices"
	"sync/atomic"
)

// Ports are taken from below the range of outgoing connections, so a killed master finds its own free again.
const firstPort, portCount = 20000, 12000

// masterAddresses lists the ways to give each master an address, the best first. Ports cannot tell masters apart:
// Salt never fails over between host:port entries. macOS and FreeBSD have only the second.
var masterAddresses = [][]netip.Addr{
	{netip.MustParseAddr("127.0.0.11"), netip.MustParseAddr("127.0.0.12"), netip.MustParseAddr("127.0.0.13")},
	{localhost, netip.IPv6Loopback()},
}

var (
	localhost  = netip.MustParseAddr("127.0.0.1")
	portOffset = 2 * rand.Uint32N(portCount/2)
	portsTaken atomic.Uint32
)

func usableAddresses() ([]netip.Addr, error) {
	for _, addresses := range masterAddresses {
		if canListen(0, addresses) {
			return addresses, nil
		}
	}
	return nil, errors.New("the demo needs two loopback addresses, and this machine has neither 127.0.0.11 nor ::1")
}

// freePair returns the first of two ports that are free on all the addresses,
// and that this process has not been given lately.
func freePair(addresses ...netip.Addr) (uint16, error) {
	for range portCount / 2 {
		if port := uint16(firstPort + (portOffset+portsTaken.Add(2))%portCount); canListen(port, addresses) &&
			canListen(port+1, addresses) {
			return port, nil
		}
	}
	return 0, errors.New("no loopback port is free")
}

func canListen(port uint16, addresses []netip.Addr) bool {
	return !slices.ContainsFunc(addresses, func(address netip.Addr) bool {
		listener, err := net.Listen("tcp", netip.AddrPortFrom(address, port).String())
		return err != nil || listener.Close() != nil
	})
}
