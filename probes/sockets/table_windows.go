package sockets

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"unsafe"

	psnet "github.com/shirou/gopsutil/v4/net"
	"golang.org/x/sys/windows"
)

var getExtendedTCPTable = windows.NewLazySystemDLL("iphlpapi.dll").NewProc("GetExtendedTcpTable")

// allConnections reads the two families apart, since gopsutil leaves out one that fails and reports no error.
func allConnections(ctx context.Context) ([]psnet.ConnectionStat, error) {
	var all []psnet.ConnectionStat
	for kind, family := range map[string]uintptr{"tcp4": windows.AF_INET, "tcp6": windows.AF_INET6} {
		part, err := believed(
			func() ([]psnet.ConnectionStat, error) { return psnet.ConnectionsWithContext(ctx, kind) },
			func() (uint32, error) { return rowsOf(family) },
		)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", kind, err)
		}
		all = append(all, part...)
	}
	return withoutPairs(all), nil
}

// withoutPairs drops the loopback connections that ZeroMQ and Python make in place of a socketpair, a dozen in each
// daemon. Both ends are in the table, and unlike with a master or the event bus nothing listens at either.
func withoutPairs(all []psnet.ConnectionStat) []psnet.ConnectionStat {
	listening, ends := map[uint32]bool{}, map[[2]psnet.Addr]bool{}
	for _, c := range all {
		listening[c.Laddr.Port] = listening[c.Laddr.Port] || c.Status == "LISTEN"
		ends[[2]psnet.Addr{c.Laddr, c.Raddr}] = true
	}
	return slices.DeleteFunc(all, func(c psnet.ConnectionStat) bool {
		return c.Raddr.IP == "127.0.0.1" && ends[[2]psnet.Addr{c.Raddr, c.Laddr}] && !listening[c.Laddr.Port] &&
			!listening[c.Raddr.Port]
	})
}

// believed takes an empty answer only when a count agrees. It reads twice, as a first socket may open between the two.
func believed(
	read func() ([]psnet.ConnectionStat, error), count func() (uint32, error),
) ([]psnet.ConnectionStat, error) {
	for range 2 {
		if rows, err := read(); len(rows) > 0 || err != nil {
			return rows, err
		}
		if n, err := count(); n == 0 || err != nil {
			return nil, err
		}
	}
	return nil, errors.New("the table has entries that could not be read")
}

// rowsOf counts a family's sockets, up to a few.
func rowsOf(family uintptr) (uint32, error) {
	const ownerPIDAll = 5
	var table [256]uint32
	size := uint32(unsafe.Sizeof(table))
	code, _, _ := getExtendedTCPTable.Call(uintptr(unsafe.Pointer(&table)), uintptr(unsafe.Pointer(&size)), 0, family,
		ownerPIDAll, 0)
	switch err := windows.Errno(code); err {
	case windows.ERROR_SUCCESS:
		return table[0], nil
	case windows.ERROR_INSUFFICIENT_BUFFER:
		return 1, nil
	case windows.ERROR_NOT_SUPPORTED: // The protocol is not installed.
		return 0, nil
	default:
		return 0, err
	}
}
