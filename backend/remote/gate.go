package remote

import (
	"context"
	"sync"
	"time"
)

// gate lets a few hosts in at a time. One that is slow loses its place to the next, and goes on without it.
type gate struct {
	places chan struct{}
	hold   time.Duration
}

func newGate(places int, hold time.Duration) *gate { return &gate{make(chan struct{}, places), hold} }

// enter waits for a place. leave may be called more than once.
func (g *gate) enter(ctx context.Context) (leave func(), err error) {
	select {
	case g.places <- struct{}{}:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	release := sync.OnceFunc(func() { <-g.places })
	overdue := time.AfterFunc(g.hold, release)
	return func() {
		overdue.Stop()
		release()
	}, nil
}
