//go:build !linux

package sockets

import (
	"context"
	"errors"
	"fmt"
	"time"

	psnet "github.com/shirou/gopsutil/v4/net"
)

// longestRest keeps the rest between two readings well inside a look's deadline.
const longestRest = 500 * time.Millisecond

// Reader reads socket tables. The zero value is ready, and it is not safe for concurrent use.
type Reader struct{ rested time.Time }

// read rests twice as long as the last reading took. Each is of the host's whole table,
// and a caller that polls must not starve the minion.
func (r *Reader) read(ctx context.Context, query Query) (Table, error) {
	select {
	case <-ctx.Done():
	case <-time.After(time.Until(r.rested)):
	}
	start := time.Now()
	defer func() { r.rested = time.Now().Add(min(2*time.Since(start), longestRest)) }()
	return readPortable(ctx, query)
}

// Mark returns a value that changes when the process opens or closes a socket. This platform has no cheap one.
func Mark(int) (uint64, bool) { return 0, false }

// WalkAhead does nothing here, where a reading cannot be brought up to date for less than it cost.
func WalkAhead(uint16) {}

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
