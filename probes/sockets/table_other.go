//go:build !linux && !windows

package sockets

import (
	"context"
	"errors"
	"os"

	psnet "github.com/shirou/gopsutil/v4/net"
)

// allConnections runs lsof. gopsutil passes on whatever it printed, even when it failed or was cut off.
func allConnections(ctx context.Context) ([]psnet.ConnectionStat, error) {
	all, err := psnet.ConnectionsWithContext(ctx, "tcp")
	switch {
	case err != nil:
		return nil, err
	case ctx.Err() != nil:
		return nil, errors.New("lsof took too long")
	case len(all) == 0 && os.Geteuid() == 0:
		return nil, errors.New("lsof listed no socket at all, which is also how it fails")
	}
	return all, nil
}
