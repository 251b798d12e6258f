package sockets

import (
	"context"
	"sync/atomic"
	"time"
)

// An earlyWalk is made for readers that do not know their process yet. Only its port may be read before it is done.
type earlyWalk struct {
	port uint16
	done chan struct{}
	walk walk
}

var ahead atomic.Pointer[earlyWalk]

// WalkAhead starts on the kernel's table in the background, so that this overlaps the search for the process.
// A reader's first query for that port then only looks the sockets up again. Any other reads the table as usual.
func WalkAhead(port uint16) {
	early := &earlyWalk{port: port, done: make(chan struct{})}
	ahead.Store(early)
	go func() {
		defer close(early.done)
		ctx, cancel := context.WithCancel(context.Background())
		defer cancel()
		count := 0
		entries, err := dump(ctx, []uint16{port, port + 1}, func(entry) bool {
			if count++; count > maxLookUps { // as on a master's host
				cancel()
			}
			return count <= maxLookUps
		})
		if err == nil && count <= maxLookUps {
			early.walk = walk{at: time.Now(), port: port, entries: entries}
		}
	}()
}

// walkedAhead waits for the early walk of that port. Without one it gives a walk that is long out of date.
func walkedAhead(ctx context.Context, port uint16) walk {
	if early := ahead.Load(); early != nil && early.port == port {
		select {
		case <-early.done:
			return early.walk
		case <-ctx.Done():
		}
	}
	return walk{}
}
