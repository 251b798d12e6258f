package remote

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"
)

const (
	firstBackoff   = 500 * time.Millisecond
	longestBackoff = 30 * time.Second
	lastingBackoff = 2 * time.Minute
)

// attempt is one try at a connection. session and err are set when done is closed.
type attempt struct {
	// number counts from 0, and strikes the attempts in a row before it that did not last.
	number, strikes int
	started         time.Time
	done            chan struct{}
	session         *session
	err             error
}

// wait gives a connection that stands even after ctx has ended, so that a cancelled action can be recorded.
func (a *attempt) wait(ctx context.Context) (*session, error) {
	select {
	case <-a.done:
	case <-ctx.Done():
	}
	if !isClosed(a.done) {
		return nil, ctx.Err()
	}
	return a.session, a.err
}

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

// strikesNow forgives the earlier failures of a connection that has lasted.
func (a *attempt) strikesNow() int {
	if a.err == nil && time.Since(a.started) > longestBackoff {
		return 0
	}
	return a.strikes
}

// backoff is the wait before the next attempt. It varies,
// so that a fleet that dropped together does not come back together.
func (a *attempt) backoff() time.Duration {
	wait := min(firstBackoff<<min(a.strikesNow(), 10), longestBackoff)
	if errors.As(a.err, new(lasting)) {
		wait = lastingBackoff
	}
	return wait*3/4 + rand.N(wait/2)
}
