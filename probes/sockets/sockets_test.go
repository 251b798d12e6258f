package sockets

import (
	"context"
	"net"
	"net/netip"
	"os"
	"slices"
	"testing"
)

// connect makes a loopback connection and returns the client's end.
func connect(t testing.TB, address string) *net.TCPConn {
	t.Helper()
	listener, err := net.Listen("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	client, err := net.DialTCP("tcp", nil, net.TCPAddrFromAddrPort(netip.MustParseAddrPort(listener.Addr().String())))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { client.Close() })
	return client
}

func ends(conn net.Conn) (local, remote netip.AddrPort) {
	return netip.MustParseAddrPort(conn.LocalAddr().String()), netip.MustParseAddrPort(conn.RemoteAddr().String())
}

func find(t *testing.T, table Table, conn net.Conn) Socket {
	t.Helper()
	local, remote := ends(conn)
	index := slices.IndexFunc(table.Sockets, func(s Socket) bool { return s.Local == local && s.Remote == remote })
	if index < 0 {
		t.Fatalf("no socket %s to %s in %+v", local, remote, table)
	}
	return table.Sockets[index]
}

func TestOwnSocketsAreFoundOnAnyPort(t *testing.T) {
	readers := map[string]func(context.Context, Query) (Table, error){
		"native": new(Reader).read, "portable": readPortable,
	}
	for name, read := range readers {
		t.Run(name, func(t *testing.T) {
			conn := connect(t, "127.0.0.1:0")
			// The second reading uses the ports learnt by the first.
			for range 2 {
				table, err := read(t.Context(), Query{PID: os.Getpid(), Port: 4505})
				socket := find(t, table, conn)
				if err != nil || table.Denied || socket.PID != os.Getpid() || socket.State != Established {
					t.Errorf("got %+v, denied %v, error %v", socket, table.Denied, err)
				}
			}
		})
	}
}

func TestManySocketsOfOthersAreBoundedButKeepEachServer(t *testing.T) {
	server, other := netip.MustParseAddrPort("192.0.2.1:4505"), netip.MustParseAddrPort("203.0.113.9:4505")
	client := func(port int) netip.AddrPort {
		return netip.AddrPortFrom(netip.MustParseAddr("192.0.2.7"), uint16(port))
	}
	all := []Socket{
		{Local: client(1), Remote: other, State: Established},
		{Local: client(2), Remote: other, State: Established, PID: 7},
	}
	for port := range 1000 {
		all = append(all, Socket{Local: server, Remote: client(30000 + port), State: Established})
	}
	kept := bounded(all, Query{PID: 7, Port: 4505})
	if len(kept) != maxOthers+2 || kept[maxOthers].Remote != other || kept[maxOthers+1].PID != 7 {
		t.Errorf("kept %d sockets, ending with %+v", len(kept), kept[len(kept)-2:])
	}
}

func TestAnAddressIsGoneOnlyWhenTheInterfacesAreKnown(t *testing.T) {
	mine, old := netip.MustParseAddr("192.0.2.7"), netip.MustParseAddr("192.0.2.8")
	known := Table{Addresses: []netip.Addr{mine}}
	if known.Gone(mine) || !known.Gone(old) || known.Gone(netip.MustParseAddr("127.0.0.9")) || (Table{}).Gone(old) {
		t.Error("only an address missing from a known list is gone")
	}
}
