//go:build !linux

package standin

import "net"

// CanDropLinks tells whether DropLink works on this platform.
const CanDropLinks = false

func deafen(*net.TCPConn) {}
