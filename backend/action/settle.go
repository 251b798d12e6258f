package action

import (
	"context"
	"slices"
	"time"

	"saltlink/backend/attach"
	"saltlink/backend/link"
	"saltlink/probes/sockets"
)

const (
	// youngLink is how long after a connection the minion still has requests of its own to make.
	youngLink     = time.Second
	settleTimeout = 5 * time.Second
)

// settle waits until a 3006 minion on tcp has no request under way at the masters that it is about to leave.
// One that is cut short signs in again at the next master and keeps that key for this one, which leaves the minion deaf on its return.
func (j *journey) settle(ctx context.Context, links []attach.Link) {
	if j.Config.Link.Transport != "tcp" || j.Salt.Version.Major() > 3006 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, settleTimeout)
	defer cancel()
	start := time.Now()
	poll(ctx, func() bool {
		table := j.daemon.Glance(ctx).Sockets.Sockets
		return !slices.ContainsFunc(links, func(l attach.Link) bool {
			if m, _ := j.snapshot.Master(l.Name); m.State == link.DeadLink {
				return false
			}
			if l.Socket.Health == nil {
				return j.moved && time.Since(start) < 2*youngLink
			}
			return slices.ContainsFunc(table, func(socket sockets.Socket) bool { return busy(l, socket) })
		})
	})
}

// busy tells that the socket is the link and is young, or is a request at its master that has had no answer yet.
func busy(l attach.Link, socket sockets.Socket) bool {
	health := socket.Health
	switch {
	case health == nil || socket.PID != l.Socket.PID:
		return false
	case attach.SameSocket(socket, l.Socket):
		return health.LastSent < youngLink
	default:
		return socket.Remote == l.Request && health.LastSent < min(health.LastData, settleTimeout)
	}
}
