package observe

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"
)

// timetable knows when each task of a watch, by name, last began. How long a task rests is asked anew each time,
// so a rare one is due at once when it is needed.
type timetable struct {
	mu   sync.Mutex
	runs map[string]run
}

type run struct {
	began time.Time
	// share is the part of its interval that the task rests this time.
	share float64
	busy  bool
}

func (w *watcher) isDue(name string, every time.Duration) bool {
	w.timetable.mu.Lock()
	defer w.timetable.mu.Unlock()
	last := w.timetable.runs[name]
	return time.Since(last.began) >= time.Duration(last.share*float64(every))-w.pace.Sockets/2
}

// began starts a task's rest, which lasts that share of its interval, give or take the jitter.
func (w *watcher) began(name string, share float64, busy bool) (wasIdle bool) {
	w.timetable.mu.Lock()
	defer w.timetable.mu.Unlock()
	last, ran := w.timetable.runs[name]
	if last.busy {
		return false
	}
	share *= 1 + w.pace.Jitter*(2*rand.Float64()-1)
	if !ran && w.pace.Jitter > 0 {
		share *= rand.Float64() // A fleet that was started at one moment must not stay in step.
	}
	w.timetable.runs[name] = run{time.Now(), share, busy}
	return true
}

// start runs a task if it is due, or wanted now, and is not running.
func (w *watcher) start(
	ctx context.Context, name string, every time.Duration, now bool, timeout time.Duration, task func(context.Context),
) {
	if !now && !w.isDue(name, every) || !w.began(name, 1, true) {
		return
	}
	w.running.Go(func() {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		task(ctx)
		w.timetable.mu.Lock()
		defer w.timetable.mu.Unlock()
		ended := w.timetable.runs[name]
		ended.busy = false
		w.timetable.runs[name] = ended
	})
}
