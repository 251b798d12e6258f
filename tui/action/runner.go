package action

import (
	"context"
	"sync"
	"time"

	"saltlink/backend/link"
)

// Runner keeps track of the actions under way, so that the console does not exit before each has recorded its end.
type Runner struct {
	mutex   sync.Mutex
	running sync.WaitGroup
	closed  bool
	late    []link.Result
}

// Run does the work, unless the console is already closing.
func (r *Runner) Run(ctx context.Context, work func() []link.Result) []link.Result {
	if !r.begin() {
		return nil
	}
	defer r.running.Done()
	results := work()
	if ctx.Err() != nil {
		r.mutex.Lock()
		defer r.mutex.Unlock()
		r.late = append(r.late, results...)
	}
	return results
}

func (r *Runner) begin() bool {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if !r.closed {
		r.running.Add(1)
	}
	return !r.closed
}

// Close waits for the actions under way, and returns the results that came too late for the screen.
// It tells whether all of them ended within the patience.
func (r *Runner) Close(patience time.Duration) (late []link.Result, ended bool) {
	r.mutex.Lock()
	r.closed = true
	r.mutex.Unlock()
	done := make(chan struct{})
	go func() {
		r.running.Wait()
		close(done)
	}()
	select {
	case <-done:
		return r.late, true
	case <-time.After(patience):
		return nil, false
	}
}
