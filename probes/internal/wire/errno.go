package wire

import (
	"context"
	"errors"
	"net"
	"slices"
)

func IsRefused(err error) bool { return errors.Is(err, errRefused) }

func IsNoRoute(err error) bool {
	return slices.ContainsFunc(errsNoRoute, func(target error) bool { return errors.Is(err, target) })
}

// IsTimeout reports whether time ran out. That includes EAGAIN, from a Unix socket whose owner has stopped accepting.
func IsTimeout(err error) bool {
	netErr, ok := errors.AsType[net.Error](err)
	return errors.Is(err, context.DeadlineExceeded) || errors.Is(err, errTimedOut) || ok && netErr.Timeout()
}
