package observe

import (
	"fmt"
	"time"

	"saltlink/backend/link"
	"saltlink/probes/master"
)

// routineEvery is how often a reader hears of facts that change no verdict, such as ping times.
// Each signal costs it a diagnosis.
const routineEvery = time.Second

// told is what the reader of Changed has last been signalled for.
type told struct {
	at  time.Time
	key changeKey
	// behind tells that routine facts have come since.
	behind bool
}

// changeKey is the facts whose change is signalled at once, besides the links.
type changeKey struct {
	pid                   int
	stopped, loop, denied bool
	stale                 int
	probes                string
}

func changeKeyOf(seen link.Observation) changeKey {
	g := changeKey{pid: seen.PID(), loop: seen.Loop != nil && seen.Loop.Answered, denied: seen.Sockets.Denied}
	g.stopped = g.pid != 0 && seen.Process.Daemon.Stopped
	for _, socket := range seen.Sockets.Sockets {
		if seen.Sockets.Gone(socket.Local.Addr()) {
			g.stale++
		}
	}
	for _, m := range seen.Masters {
		g.probes += probeKey(m.Probe)
	}
	for _, held := range seen.Held {
		g.probes += probeKey(held.Probe)
	}
	for _, p := range seen.Paths {
		g.probes += probeKey(p.Publisher.Probe) + probeKey(p.Large.Probe) + fmt.Sprint(p.Subscription, p.Requests)
	}
	return g
}

func probeKey(probe *master.Result) string {
	if probe == nil {
		return ","
	}
	return probe.Address + " " + string(probe.Failure) + ","
}

// Changed signals, to one reader, that Current has something new: at once if a link or an answer has changed,
// else within about a second.
func (o *Observer) Changed() <-chan struct{} { return o.changed }

// tell signals a change of the facts, unless it is routine. The caller holds mu.
func (o *Observer) tell(moved bool) {
	if now := changeKeyOf(o.seen); moved || o.told.at.IsZero() || now != o.told.key {
		o.told = told{at: time.Now(), key: now}
		signal(o.changed)
	} else {
		o.told.behind = true
	}
}

// flush signals the routine changes that have waited long enough.
func (o *Observer) flush() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.told.behind && time.Since(o.told.at) >= routineEvery {
		o.told.at, o.told.behind = time.Now(), false
		signal(o.changed)
	}
}

func signal(channel chan struct{}) {
	select {
	case channel <- struct{}{}:
	default:
	}
}
