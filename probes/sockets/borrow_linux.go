package sockets

import (
	"errors"
	"net/netip"
	"sync"

	"golang.org/x/sys/unix"
)

var errGone = errors.New("the socket has been closed")

// borrowing is held with each copy, since closing any copy of a socket ends this process's lock on it.
// The descriptor picks one, so that sockets seldom wait for each other.
var borrowing [64]sync.Mutex

// borrow lends a copy of the socket. It is closed at once: a copy would keep open what the owner has closed.
func borrow(socket Socket, use func(fd int) (socketState, error)) (socketState, error) {
	turn := &borrowing[uint(socket.PID+socket.Descriptor)%uint(len(borrowing))]
	turn.Lock()
	defer turn.Unlock()
	owner, err := unix.PidfdOpen(socket.PID, 0)
	if err != nil {
		return socketState{}, err
	}
	defer unix.Close(owner)
	fd, err := unix.PidfdGetfd(owner, socket.Descriptor, 0)
	if err != nil {
		return socketState{}, err
	}
	defer unix.Close(fd)
	local, _ := unix.Getsockname(fd)
	remote, _ := unix.Getpeername(fd)
	if endOf(local) != socket.Local || endOf(remote) != socket.Remote {
		return socketState{}, errGone
	}
	return use(fd)
}

func endOf(address unix.Sockaddr) netip.AddrPort {
	switch a := address.(type) {
	case *unix.SockaddrInet4:
		return netip.AddrPortFrom(netip.AddrFrom4(a.Addr), uint16(a.Port))
	case *unix.SockaddrInet6:
		return netip.AddrPortFrom(netip.AddrFrom16(a.Addr).Unmap(), uint16(a.Port))
	default:
		return netip.AddrPort{}
	}
}
