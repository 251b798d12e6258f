package sockets

import (
	"bytes"
	"context"
	"os"
	"slices"
	"strconv"
	"sync"

	"github.com/shirou/gopsutil/v4/process"
	"golang.org/x/sys/unix"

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
		e.Descriptor, _ = strconv.Atoi(own[e.inode])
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

// descriptors maps the inode of each socket that a process holds to its descriptor's name.
type descriptors map[uint32]string

func fdDir(pid int) string { return "/proc/" + strconv.Itoa(pid) + "/fd/" }

func heldBy(pid int) (descriptors, error) {
	if pid == 0 {
		return descriptors{}, nil
	}
	dir, err := os.Open(fdDir(pid))
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(-1)
	held, target, dirFD := descriptors{}, make([]byte, 32), int(dir.Fd())
	for _, name := range names {
		length, err := unix.Readlinkat(dirFD, name, target)
		if os.IsPermission(err) {
			return nil, err
		}
		if digits, ok := bytes.CutPrefix(target[:max(length, 0)], []byte("socket:[")); ok {
			inode, _ := strconv.ParseUint(string(bytes.TrimSuffix(digits, []byte("]"))), 10, 32)
			held[uint32(inode)] = name
		}
	}
	return held, err
}

func (d descriptors) has(inode uint32) bool { return d[inode] != "" }

func (d descriptors) missesTCP(pid int, entries []entry) bool {
	for inode, name := range d {
		if !slices.ContainsFunc(entries, func(e entry) bool { return e.inode == inode }) && mayBeTCP(fdDir(pid)+name) {
			return true
		}
	}
	return false
}

// mayBeTCP is false for a descriptor that has been closed meanwhile.
func mayBeTCP(path string) bool {
	protocol := make([]byte, 32)
	length, err := unix.Getxattr(path, "system.sockprotoname", protocol)
	if err != nil {
		return !os.IsNotExist(err)
	}
	return bytes.Contains(protocol[:length], []byte("TCP"))
}

// Mark returns a value that changes when the process opens or closes a socket,
// far more cheaply than a reading of the table.
func Mark(pid int) (uint64, bool) {
	held, err := heldBy(pid)
	var mark uint64
	for inode := range held {
		mark += uint64(inode) * uint64(inode)
	}
	return mark, err == nil
}
