package sockets

import (
	"context"

	psnet "github.com/shirou/gopsutil/v4/net"
)

func allConnections(ctx context.Context) ([]psnet.ConnectionStat, error) {
	return psnet.ConnectionsWithoutUidsWithContext(ctx, "tcp")
}
