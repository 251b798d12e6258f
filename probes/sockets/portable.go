package sockets

import (
	"context"
	"fmt"
	"net/netip"
	"os"
	"runtime"
	"slices"

	psnet "github.com/shirou/gopsutil/v4/net"
	"github.com/shirou/gopsutil/v4/process"
)

// readPortable reads the table through gopsutil, which hides missing rights as an empty answer.
func readPortable(ctx context.Context, query Query) (Table, error) {
	all, err := allConnections(ctx)
	if err != nil {
		return Table{}, fmt.Errorf("reading the socket table: %w", err)
	}
	table := Table{Denied: query.PID != 0 && !maySee(ctx, query.PID)}
	for _, connection := range append(ownConnections(ctx, query.PID), all...) {
		if socket, ok := portableSocket(connection); ok && query.selects(socket) {
			table.add(ctx, socket, query)
		}
	}
	return table, nil
}

// ownConnections asks for the process by itself where the whole table would name only one holder of an inherited
// socket.
func ownConnections(ctx context.Context, pid int) []psnet.ConnectionStat {
	if pid == 0 || runtime.GOOS != "linux" {
		return nil
	}
	own, _ := psnet.ConnectionsPidWithoutUidsWithContext(ctx, "tcp", int32(pid))
	return own
}

func (q Query) selects(socket Socket) bool {
	return (q.PID != 0 && socket.PID == q.PID) || socket.Local.Port() == q.Port || socket.Remote.Port() == q.Port
}

// add lists an inherited socket once, as the queried process's own if it is.
func (t *Table) add(ctx context.Context, socket Socket, query Query) {
	index := slices.IndexFunc(t.Sockets, func(s Socket) bool {
		return s.Local == socket.Local && s.Remote == socket.Remote
	})
	switch {
	case index < 0:
		if socket.PID != query.PID && len(t.Sockets) < maxOthers {
			socket.Program = programName(ctx, socket.PID)
		}
		t.Sockets = append(t.Sockets, socket)
	case socket.PID == query.PID:
		t.Sockets[index] = socket
	}
}

func portableSocket(connection psnet.ConnectionStat) (Socket, bool) {
	local, remote := endpoint(connection.Laddr), endpoint(connection.Raddr)
	socket := Socket{Local: local, Remote: remote, State: connection.Status, PID: int(connection.Pid)}
	return socket, local.IsValid() && remote.IsValid() && remote.Port() != 0 && socket.State != "TIME_WAIT" &&
		socket.State != "LISTEN"
}

func endpoint(end psnet.Addr) netip.AddrPort {
	address, _ := netip.ParseAddr(end.IP)
	return netip.AddrPortFrom(address.Unmap().WithZone(""), uint16(end.Port))
}

// maySee tells whether this user is shown the sockets of the process. Windows shows everyone's.
func maySee(ctx context.Context, pid int) bool {
	if runtime.GOOS == "windows" || os.Geteuid() == 0 {
		return true
	}
	uids, err := (&process.Process{Pid: int32(pid)}).UidsWithContext(ctx)
	return err == nil && len(uids) > 0 && int(uids[0]) == os.Geteuid()
}

func programName(ctx context.Context, pid int) string {
	if pid == 0 {
		return ""
	}
	name, _ := (&process.Process{Pid: int32(pid)}).NameWithContext(ctx)
	return name
}
