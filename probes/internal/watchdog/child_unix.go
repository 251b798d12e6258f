//go:build unix

package watchdog

import (
	"errors"
	"os"
	"syscall"
	"time"

	"saltlink/probes/role"
)

var childRole = role.Role{Name: "saltlink-watchdog", Variable: "SALTLINK_WATCHDOG"}

const (
	// patience is how long the parent may be silent.
	patience = 5 * time.Second
	// control is the child's end of the socket pair: its standard input.
	control = 0
)

// An order names a connection. With a descriptor it means "guard this", and without one "forget it".
// Any order is a sign of life.
type order [8]byte

// The package's few imports put this before the initialisation of the large libraries, which keeps the child small.
func init() {
	if childRole.Value() != "" {
		serve()
		os.Exit(0)
	}
}

// serve returns when the parent has closed its end, which it does however it ends.
func serve() {
	timeout := syscall.NsecToTimeval(patience.Nanoseconds())
	if syscall.SetsockoptTimeval(control, syscall.SOL_SOCKET, syscall.SO_RCVTIMEO, &timeout) != nil {
		return
	}
	held, rights := map[order]int{}, make([]byte, syscall.CmsgSpace(4))
	for {
		var o order
		length, rightsLength, _, _, err := syscall.Recvmsg(control, o[:], rights, 0)
		switch {
		case errors.Is(err, syscall.EINTR):
		case errors.Is(err, syscall.EAGAIN):
			for _, fd := range held {
				cut(fd)
			}
			clear(held)
		case err != nil || length != len(o):
			return
		default:
			if fd, ok := held[o]; ok {
				_ = syscall.Close(fd)
				delete(held, o)
			}
			if fds := descriptorsIn(rights[:rightsLength]); len(fds) > 0 {
				held[o] = fds[0]
			}
		}
	}
}

func descriptorsIn(rights []byte) (fds []int) {
	if messages, _ := syscall.ParseSocketControlMessage(rights); len(messages) > 0 {
		fds, _ = syscall.ParseUnixRights(&messages[0])
	}
	return fds
}

// cut also throws away what has arrived, which the parent would take for news when it goes on.
func cut(fd int) {
	_ = syscall.Shutdown(fd, syscall.SHUT_RDWR)
	for unread := make([]byte, 16<<10); ; {
		if length, _ := syscall.Read(fd, unread); length <= 0 {
			break
		}
	}
	_ = syscall.Close(fd)
}
