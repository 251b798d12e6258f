package sockets

import (
	"context"
	"os"
	"slices"
	"sync"

	"github.com/shirou/gopsutil/v4/process"

	"saltlink/internal/list"
)

type owner struct {
	pid     int
	program string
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
	return list.Map(entries, func(e entry) Socket {
		e.PID, e.Program = owners[e.inode].pid, owners[e.inode].program
		return e.Socket
	})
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
