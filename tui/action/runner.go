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

// background does work that has no result to show. Once it returns, Wait waits for that work.
func (r *Runner) background(work func()) {
	if r.begin() {
		go func() {
			defer r.running.Done()
			work()
		}()
	}
}

func (r *Runner) begin() bool {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if !r.closed {
		r.running.Add(1)
	}
	return !r.closed
}

// Wait lets the actions under way end, each by its own deadlines, and begins no more. It returns the results
// that came too late for the screen, unless ctx ends first.
func (r *Runner) Wait(ctx context.Context) (late []link.Result, ended bool) {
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
	case <-ctx.Done():
		return nil, false
	}
}

// Close is Wait with a time limit.
//
// Deprecated: Use Wait, since no limit suits every action.
func (r *Runner) Close(patience time.Duration) (late []link.Result, ended bool) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	return r.Wait(ctx)
}
