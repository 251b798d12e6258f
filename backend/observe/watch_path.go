package observe

import (
	"context"
	"time"

	"saltlink/backend/attach"
	"saltlink/backend/link"
	"saltlink/probes/master"
)

// beginWatch holds back the verdict on links that an earlier look has found and not proven.
func (o *Observer) beginWatch() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.watched.Store(true)
	for i, p := range o.seen.Paths {
		_, o.seen.Paths[i].First = o.attachment.To(p.Master)
	}
}

// proofEvery is how many probes of a master go by between two proofs of its link,
// largeEvery how many pings between two large ones, and tripEvery how many questions to the loop between two round
// trips. One that fails waits ahead of the daemon's own requests.
const proofEvery, largeEvery, tripEvery = 2, 5, 5

// keepaliveEvery is the longest rest between two tests of the sockets, which only the master's kernel answers.
const keepaliveEvery = 8 * time.Second

// prove starts those proofs of the links that are due.
func (w *watcher) prove(ctx context.Context, seen link.Observation, moved bool) {
	for _, l := range w.attachment.Links {
		every := proofEvery * w.pace.Probe
		if moved || !answered(seen.PathTo(l.Name).Publisher.Probe) || !w.pace.hears(l, every) {
			w.start(ctx, "publisher "+l.Name, every, moved, w.pace.Timeout+leastProofTime, func(ctx context.Context) {
				w.notePublisher(ctx, l.Name, w.watchPublisher(ctx, seen, l))
			})
		}
		w.start(ctx, "sockets "+l.Name, min(every, keepaliveEvery), moved, answerTimeout, func(ctx context.Context) {
			w.proveSockets(ctx, seen, l)
		})
		if answered(reachedBy(seen, l).Probe) {
			every = largeEvery * max(w.pace.Probe, w.pace.pingEvery(master.Transport(seen.Config.Link.Transport)))
			w.start(ctx, "large "+l.Name, every, w.wantsLarge(seen.PathTo(l.Name)), max(w.pace.Timeout, answerTimeout),
				func(ctx context.Context) { w.pingLarge(ctx, seen, l.Name, l.Request) })
		}
	}
	if w.requestsInDoubt() {
		w.start(ctx, "round trip", tripEvery*w.pace.Loop, false, answerTimeout, w.roundTrip)
	}
}

// watchPublisher blames the publisher only if the request port answers afterwards. That port's last answer
// may be from before the whole master stopped.
func (w *watcher) watchPublisher(ctx context.Context, seen link.Observation, l attach.Link) answer {
	greeting, cancel := context.WithTimeout(ctx, w.pace.Timeout)
	defer cancel()
	got := greetPublisher(greeting, seen, l.Socket.Remote)
	if !got.Answered && got.Failure != master.TLS && !hedged(ctx, targetAt(seen, l.Request), master.Greeting).Answered {
		got.Failure = master.NotProbed
	}
	if !got.Answered && w.pace.Tries > 1 {
		got.probes = hedges
	}
	return got
}

// wantsLarge brings a large ping forward for a new link, and while lost large packets may explain a silence.
func (w *watcher) wantsLarge(p link.PathFacts) bool {
	doubt := silent(p.Large.Probe) || p.Requests != nil && p.Requests.Silent
	return p.Large.Probe == nil || doubt && time.Since(p.Large.At) > largeEvery*w.pace.Probe
}
