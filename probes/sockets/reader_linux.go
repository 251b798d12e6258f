package sockets

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	psnet "github.com/shirou/gopsutil/v4/net"

	"saltlink/probes/internal/host"
)

// Reader reads socket tables. The zero value is ready, and it is not safe for concurrent use.
type Reader struct {
	// ports are those that the process was last seen to use, so that the kernel can filter for them.
	ports []uint16
	// owners remembers who holds the sockets of other processes, which is costly to find out.
	owners map[uint32]owner
	last   walk
	begun  bool
}

// A walk is one reading of the kernel's table, whose cost grows with all the sockets of the host.
type walk struct {
	at      time.Time
	pid     int
	port    uint16
	entries []entry
}

const (
	// walkLife is how long a walk stands for the next while the process opens no TCP socket.
	// The sockets that it found are read anew; only one that another process has opened since can be missed.
	walkLife   = 50 * time.Millisecond
	maxLookUps = 16
)

// maxFilterPorts keeps the filter short for a process with many connections; an unfiltered dump then finds the rest.
const maxFilterPorts = 64

func (r *Reader) read(ctx context.Context, query Query) (Table, error) {
	var entries []entry
	own, unseen := heldBy(query.PID)
	// The process may open or close a socket between the two readings, which would misplace it.
	for try := 0; try < 3 && !host.Exhausted(unseen); try++ {
		var err error
		if entries, err = r.entriesFor(ctx, query, own); err != nil {
			// The fallback is far slower, does not stop at a deadline, and hides its failures.
			if ctx.Err() != nil || host.Exhausted(err) {
				return Table{}, err
			}
			return readPortable(ctx, query)
		}
		before := own
		if own, unseen = heldBy(query.PID); maps.Equal(before, own) {
			break
		}
	}
	if host.Exhausted(unseen) {
		return Table{}, unseen
	}
	return Table{Sockets: r.withOwners(ctx, query, entries, own), Denied: errors.Is(unseen, fs.ErrPermission)}, nil
}

func (r *Reader) entriesFor(ctx context.Context, query Query, own descriptors) ([]entry, error) {
	last, stands := r.last, r.last.pid == query.PID && len(own) > 0
	if !r.begun {
		last, stands, r.begun = walkedAhead(ctx, query.Port), true, true
	}
	if stands && last.port == query.Port && time.Since(last.at) < walkLife {
		if entries, err := lookUp(ctx, last.entries); err == nil && !own.missesTCP(query.PID, entries) {
			entries = slices.DeleteFunc(entries, func(e entry) bool { return !query.wants(e, own) })
			r.last = walk{last.at, query.PID, query.Port, slices.Clone(entries)}
			return entries, nil
		}
	}
	r.last = walk{}
	entries, err := r.dumpFor(ctx, query, own)
	if err == nil && len(entries) <= maxLookUps {
		r.last = walk{time.Now(), query.PID, query.Port, slices.Clone(entries)}
	}
	return entries, err
}

func (q Query) wants(e entry, own descriptors) bool {
	return own.has(e.inode) || e.Local.Port() == q.Port || e.Remote.Port() == q.Port
}

// dumpFor lets the kernel filter by port, and reads the whole table only when the process has a socket that this
// missed.
func (r *Reader) dumpFor(ctx context.Context, query Query, own descriptors) ([]entry, error) {
	wanted := func(e entry) bool { return query.wants(e, own) }
	entries, err := dump(ctx, append([]uint16{query.Port, query.Port + 1}, r.ports...), wanted)
	if err != nil || !own.missesTCP(query.PID, entries) {
		return entries, err
	}
	entries, err = dump(ctx, nil, wanted)
	r.ports = nil
	for _, e := range entries {
		port := e.servicePort()
		if own.has(e.inode) && !slices.Contains(r.ports, port) && len(r.ports) < maxFilterPorts {
			r.ports = append(r.ports, port)
		}
	}
	return entries, err
}

// An earlyWalk is made for readers that do not know their process yet. Only its port may be read before it is done.
type earlyWalk struct {
	port uint16
	done chan struct{}
	walk walk
}

var ahead atomic.Pointer[earlyWalk]

// WalkAhead starts on the kernel's table in the background, so that this overlaps the search for the process.
// A reader's first query for that port then only looks the sockets up again. Any other reads the table as usual.
func WalkAhead(port uint16) {
	early := &earlyWalk{port: port, done: make(chan struct{})}
	ahead.Store(early)
	go func() {
		defer close(early.done)
		ctx, cancel := context.WithCancel(context.Background())
		defer cancel()
		count := 0
		entries, err := dump(ctx, []uint16{port, port + 1}, func(entry) bool {
			if count++; count > maxLookUps { // as on a master's host
				cancel()
			}
			return count <= maxLookUps
		})
		if err == nil && count <= maxLookUps {
			early.walk = walk{at: time.Now(), port: port, entries: entries}
		}
	}()
}

// walkedAhead waits for the early walk of that port. Without one it gives a walk that is long out of date.
func walkedAhead(ctx context.Context, port uint16) walk {
	if early := ahead.Load(); early != nil && early.port == port {
		select {
		case <-early.done:
			return early.walk
		case <-ctx.Done():
		}
	}
	return walk{}
}

func allConnections(ctx context.Context) ([]psnet.ConnectionStat, error) {
	return psnet.ConnectionsWithoutUidsWithContext(ctx, "tcp")
}
