package sockets

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/shirou/gopsutil/v4/process"
)

// Reader reads socket tables. The zero value is ready, and it is not safe for concurrent use.
type Reader struct {
	// ports are those that the process was last seen to use, so that the kernel can filter for them.
	ports []uint16
	// owners remembers who holds the sockets of other processes, which is costly to find out.
	owners map[uint32]owner
	last   walk
}

// A walk is one reading of the kernel's table, whose cost grows with all the sockets of the host.
type walk struct {
	at      time.Time
	pid     int
	port    uint16
	entries []entry
}

const (
	// walkLife is how long a walk stands for the next while the process opens no TCP socket. The sockets that it found are
	// read anew; only one that another process has opened since can be missed.
	walkLife   = 50 * time.Millisecond
	maxLookUps = 16
)

type owner struct {
	pid     int
	program string
}

// maxFilterPorts keeps the filter short for a process with many connections; an unfiltered dump then finds the rest.
const maxFilterPorts = 64

func (r *Reader) read(ctx context.Context, query Query) (Table, error) {
	var entries []entry
	own, denied := heldBy(query.PID)
	// The process may open or close a socket between the two readings, which would misplace it.
	for range 3 {
		var err error
		if entries, err = r.entriesFor(ctx, query, own); err != nil {
			if ctx.Err() != nil { // The fallback is far slower, and does not stop at a deadline.
				return Table{}, err
			}
			return readPortable(ctx, query)
		}
		after, _ := heldBy(query.PID)
		if maps.Equal(own, after) {
			break
		}
		own = after
	}
	return Table{Sockets: r.withOwners(ctx, query, entries, own), Denied: errors.Is(denied, fs.ErrPermission)}, nil
}

func (r *Reader) entriesFor(ctx context.Context, query Query, own descriptors) ([]entry, error) {
	if w := r.last; time.Since(w.at) < walkLife && w.pid == query.PID && w.port == query.Port && len(own) > 0 {
		if entries, err := lookUp(ctx, w.entries); err == nil && !own.missesTCP(query.PID, entries) {
			return slices.DeleteFunc(entries, func(e entry) bool { return !query.wants(e, own) }), nil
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

// dumpFor lets the kernel filter by port, and reads the whole table only when the process has a socket that this missed.
func (r *Reader) dumpFor(ctx context.Context, query Query, own descriptors) ([]entry, error) {
	wanted := func(e entry) bool { return query.wants(e, own) }
	entries, err := dump(ctx, append([]uint16{query.Port, query.Port + 1}, r.ports...), wanted)
	if err != nil || !own.missesTCP(query.PID, entries) {
		return entries, err
	}
	entries, err = dump(ctx, nil, wanted)
	r.ports = nil
	for _, e := range entries {
		if port := e.servicePort(); own.has(e.inode) && !slices.Contains(r.ports, port) && len(r.ports) < maxFilterPorts {
			r.ports = append(r.ports, port)
		}
	}
	return entries, err
}

func (r *Reader) withOwners(ctx context.Context, query Query, entries []entry, own descriptors) []Socket {
	entries = slices.DeleteFunc(entries, func(e entry) bool { return e.Remote.Port() == 0 })
	owners, missing := map[uint32]owner{}, map[uint32]bool{}
	for _, e := range entries {
		known, remembered := r.owners[e.inode]
		switch {
		case own.has(e.inode):
			owners[e.inode] = owner{pid: query.PID}
		case remembered && known.pid != query.PID:
			owners[e.inode] = known
		case e.inode != 0:
			owners[e.inode], missing[e.inode] = owner{}, true
		}
	}
	findOwners(ctx, query, missing, owners)
	r.owners = owners
	sockets := make([]Socket, len(entries))
	for i, e := range entries {
		sockets[i] = e.Socket
		sockets[i].PID, sockets[i].Program = owners[e.inode].pid, owners[e.inode].program
	}
	return sockets
}

// mine holds this program's own sockets as last read, for all readers: it may have thousands.
var mine struct {
	sync.Mutex
	held descriptors
}

func claimMine(query Query, missing map[uint32]bool, owners map[uint32]owner) {
	mine.Lock()
	defer mine.Unlock()
	for inode := range missing {
		if !mine.held.has(inode) {
			mine.held, _ = heldBy(os.Getpid())
			break
		}
	}
	for inode := range missing {
		if mine.held.has(inode) && query.PID != os.Getpid() {
			owners[inode] = owner{pid: os.Getpid()}
			delete(missing, inode)
		}
	}
}

func findOwners(ctx context.Context, query Query, missing map[uint32]bool, owners map[uint32]owner) {
	if claimMine(query, missing, owners); len(missing) == 0 {
		return
	}
	candidates := slices.Clone(query.Children)
	everyone, _ := process.PidsWithContext(ctx)
	// A stray connection most often belongs to a young process.
	for _, pid := range slices.Backward(everyone) {
		candidates = append(candidates, int(pid))
	}
	for _, pid := range candidates {
		if len(missing) == 0 || ctx.Err() != nil {
			return
		}
		held, _ := heldBy(pid)
		for inode := range held {
			if missing[inode] && pid != query.PID {
				owners[inode] = owner{pid, programName(ctx, pid)}
				delete(missing, inode)
			}
		}
	}
}
