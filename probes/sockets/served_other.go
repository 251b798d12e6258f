//go:build !linux

package sockets

import (
	"context"
	"errors"
	"fmt"

	psnet "github.com/shirou/gopsutil/v4/net"
)

// CanDestroy tells whether this platform has a way to end another process's socket.
const CanDestroy = false

func served(ctx context.Context, _ []uint16) ([]Served, error) {
	connections, err := psnet.ConnectionsWithoutUidsWithContext(ctx, "tcp")
	if err != nil {
		return nil, fmt.Errorf("reading the socket table: %w", err)
	}
	var all []Served
	seen := map[Socket]bool{} // A socket is listed once for each process that holds it.
	for _, c := range connections {
		s := Socket{Local: endpoint(c.Laddr), Remote: endpoint(c.Raddr), State: c.Status}
		if !seen[s] && s.State != "TIME_WAIT" {
			all, seen[s] = append(all, Served{Socket: s}), true
		}
	}
	return all, nil
}

// Destroy needs Linux.
func Destroy(context.Context, Served) error { return errors.ErrUnsupported }
