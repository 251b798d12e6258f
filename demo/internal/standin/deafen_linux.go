package standin

import (
	"net"

	"golang.org/x/sys/unix"
)

// CanDropLinks tells whether DropLink works on this platform.
const CanDropLinks = true

// deafen makes the kernel discard all that arrives for the connection, with no root: no packet has so high a TTL.
func deafen(conn *net.TCPConn) {
	if raw, err := conn.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.IPPROTO_IP, unix.IP_MINTTL, 255) })
	}
}
