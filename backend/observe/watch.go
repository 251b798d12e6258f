package observe

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"time"

	"saltlink/backend/attach"
	"saltlink/backend/link"
	"saltlink/probes/bus"
	"saltlink/probes/sockets"
)

const (
	// restlessTime is how long after a new descriptor the sockets are read on every tick, to see it become established.
	restlessTime = 1500 * time.Millisecond
	// On every transport a switch begins with an event on the bus, though on ws none ends it. After an event a watch
	// ticks every alertTick for alertTime, and does not rest for waryTime:
	// the old socket may stay while Salt tries silent masters.
	alertTick = 50 * time.Millisecond
	alertTime = 3 * time.Second
	waryTime  = time.Minute
)

// watcher holds the timetable of one watch.
type watcher struct {
	*Observer
	pace    Pace
	running sync.WaitGroup

	descriptors uint64
	changedAt   time.Time
	hostAt      time.Time
	tableAt     time.Time
	stirredAt   time.Time
	attachment  attach.Attachment

	timetable timetable
}

func newWatcher(o *Observer, pace Pace) *watcher {
	return &watcher{Observer: o, pace: pace, timetable: timetable{runs: map[string]run{}}}
}

// Watch keeps the facts fresh until ctx ends. No probe waits for another.
func (o *Observer) Watch(ctx context.Context, pace Pace) {
	w := newWatcher(o, pace)
	o.beginWatch()
	defer o.watched.Store(false)
	defer o.Close() // a subscriber that does not read makes the minion buffer for it
	defer w.running.Wait()
	timer := time.NewTimer(0)
	defer timer.Stop()
	// With an event or the timer ready too, select would pick between it and the end by chance.
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
			return
		case event := <-o.heard:
			if !mayMove(event, o.facts()) {
				continue
			}
			w.stirredAt = time.Now()
		case <-timer.C:
		}
		// Flushing first lets the answers to one tick's probes arrive together, by the next.
		o.flush()
		w.read(ctx)
		w.ask(ctx)
		timer.Reset(w.pause())
	}
}

// mayMove is false for an event that is sure to leave the link alone. On 3008 the alive job of an earlier master
// stays in the schedule and reports that master lost at every interval, which Salt ignores.
func mayMove(event bus.Event, seen link.Observation) bool {
	if event.Kind != bus.Disconnected {
		return event.Kind != bus.Subscribed
	}
	named := func(m link.MasterFacts) bool { return m.SaltName() == event.Master }
	links := attach.Of(seen).Links
	return len(links) == 0 || !slices.ContainsFunc(seen.Masters, named) ||
		slices.ContainsFunc(links, func(l attach.Link) bool {
			return l.Master == attach.Unlisted || named(seen.Masters[l.Master])
		})
}

func (w *watcher) pause() time.Duration {
	loop := w.facts().Loop
	switch quiet := time.Since(w.stirredAt); {
	case quiet < alertTime:
		return min(alertTick, w.pace.Sockets)
	case quiet < waryTime, !w.attachment.Known, len(w.attachment.Links) == 0, loop == nil, !loop.Answered:
		return w.pace.Sockets
	default:
		return max(w.pace.Rest, w.pace.Sockets)
	}
}

func (w *watcher) read(ctx context.Context) {
	due := func(last time.Time, every time.Duration) bool { return time.Since(last) >= every-w.pace.Sockets/2 }
	switch {
	case due(w.hostAt, w.pace.Host):
		w.hostAt, w.tableAt = time.Now(), time.Now()
		w.readHost(ctx)
	case w.socketsMayHaveChanged() || (w.pace.Table > 0 && due(w.tableAt, w.pace.Table)):
		w.tableAt = time.Now()
		w.Look(ctx, link.Links)
	}
}

func (w *watcher) ask(ctx context.Context) {
	seen := w.aged()
	// A new or lost link makes every other answer old.
	attachment := attach.Of(seen)
	moved := !attachment.Same(w.attachment) && w.attachment.Known
	w.attachment = attachment
	longestRound := (1 + stalledPatience) * w.pace.Timeout

	if daemon := seen.Process.Daemon; daemon != nil {
		every := w.pace.Loop
		if seen.Loop == nil || !seen.Loop.Answered {
			every = min(every, time.Second)
		}
		w.start(ctx, "loop", every, moved || seen.Loop == nil, lookTimeout, w.askLoop)
	}
	for _, m := range seen.Masters {
		if m.Invalid == "" && !m.Resolved {
			w.start(ctx, "lookup "+m.Entry, w.pace.Probe, false, lookupTimeout,
				func(ctx context.Context) { w.resolve(ctx, m) })
		}
		if pace := w.paceOf(seen, m); m.Invalid == "" {
			w.start(ctx, "probe "+m.Entry, pace.Probe, moved, longestRound, func(ctx context.Context) {
				w.probe(ctx, seen, m, w.round(m.Entry, pace, m.Probed))
			})
		}
	}
	for _, l := range apart(seen) {
		name := l.Request.String()
		w.start(ctx, "held "+name, w.pace.Probe, moved, longestRound, func(ctx context.Context) {
			w.probeHeld(ctx, seen, l, w.round(name, w.pace, heldAt(seen, l)))
		})
	}
	w.prove(ctx, seen, moved)
}

func (w *watcher) socketsMayHaveChanged() bool {
	pid := w.facts().PID()
	if pid == 0 {
		return false
	}
	descriptors, cheap := sockets.Mark(pid)
	if !cheap {
		// Elsewhere than on Windows a reading runs lsof.
		return runtime.GOOS == "windows" ||
			(time.Since(w.stirredAt) < alertTime && time.Since(w.tableAt) > 10*alertTick)
	}
	if descriptors != w.descriptors {
		w.descriptors, w.changedAt = descriptors, time.Now()
	}
	return time.Since(w.changedAt) < restlessTime
}
