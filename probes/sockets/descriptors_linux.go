package sockets

import (
	"bytes"
	"os"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"
)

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
