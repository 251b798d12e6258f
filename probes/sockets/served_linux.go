package sockets

import (
	"context"
	"errors"

	"github.com/mdlayher/netlink"
	"golang.org/x/sys/unix"

	"saltlink/internal/list"
)

// CanDestroy tells whether this platform has a way to end another process's socket.
const CanDestroy = true

func served(ctx context.Context, ports []uint16) ([]Served, error) {
	entries, err := dump(ctx, ports, func(entry) bool { return true })
	return list.Map(entries, func(e entry) Served { return Served{e.Socket, e.heard, e.key} }), err
}

// Destroy aborts the socket, as a reset from its peer would.
// One that is already gone is no error, and its successor is left alone.
func Destroy(ctx context.Context, s Served) error {
	if s.handle == "" {
		return errors.New("the socket was not read from the kernel")
	}
	request := socketRequest(netlink.Header{Type: unix.SOCK_DESTROY, Flags: netlink.Request | netlink.Acknowledge},
		s.handle)
	_, err := ask(ctx, []netlink.Message{request}, func(entry) bool { return false })
	switch {
	case errors.Is(err, unix.ENOENT), errors.Is(err, unix.ESTALE):
		return nil
	case errors.Is(err, unix.EPERM):
		return errors.New("ending a socket needs root (CAP_NET_ADMIN)")
	case errors.Is(err, unix.EOPNOTSUPP):
		return errors.New("this kernel was built without CONFIG_INET_DIAG_DESTROY")
	default:
		return err
	}
}
