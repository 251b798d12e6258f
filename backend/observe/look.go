package observe

import (
	"context"
	"sync"
	"time"

	"saltlink/backend/attach"
	"saltlink/backend/internal/wait"
	"saltlink/backend/link"
	"saltlink/internal/list"
)

// A look ends within five seconds, however many masters are silent.
const (
	lookTimeout   = 4200 * time.Millisecond
	answerTimeout = 3500 * time.Millisecond
	// againTimeout is enough for a master that a watch has just seen silent, so that a failover from it is not held up.
	againTimeout = time.Second
	// switchTime is how long a look waits for a minion that is between two links.
	switchTime = 1500 * time.Millisecond
	pollEvery  = 25 * time.Millisecond
)

// Look reads as far as depth says, and returns the facts. From Named on they have the recent history.
func (o *Observer) Look(ctx context.Context, depth link.Depth) link.Observation {
	if depth != link.Links || !o.readSockets(ctx) {
		o.readHost(ctx)
	}
	switch depth {
	case link.Links, link.Passive:
		return o.facts()
	case link.Named:
		o.resolveAll(ctx, func() {})
		return o.Current(ctx)
	}
	// The time runs from here: a slow host must not use up what the daemon and the masters have to answer in.
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	if depth == link.Deep {
		o.update(func(seen *link.Observation) { seen.DeepAt, seen.RoundTrip = time.Now(), nil; forgetDeepLook(seen) })
	}
	proofs, assumed := &prover{Observer: o}, o.facts().Salt.Version
	o.askAll(ctx, depth, proofs)
	if depth == link.Deep && o.facts().Salt.Version != assumed { // The rehearsals spoke for another release.
		o.askAll(ctx, depth, proofs)
	}
	o.awaitLink(ctx)
	o.probeNewLinks(ctx, proofs)
	seen := o.Current(ctx)
	if o.requestsInDoubt() && timeLeft(ctx) > answerTimeout/2 {
		o.roundTrip(ctx)
		seen = o.Current(ctx)
	}
	return seen
}

// Glance reads only the daemon and its sockets.
//
// Deprecated: use Look with link.Links.
func (o *Observer) Glance(ctx context.Context) link.Observation { return o.Look(ctx, link.Links) }

// Survey reads the host and looks the masters' names up.
//
// Deprecated: use Look with link.Named.
func (o *Observer) Survey(ctx context.Context) link.Observation { return o.Look(ctx, link.Named) }

func (o *Observer) resolveAll(ctx context.Context, afterEach func()) {
	var lookups sync.WaitGroup
	for _, m := range o.facts().Masters {
		lookups.Go(func() { o.resolve(ctx, m); afterEach() })
	}
	lookups.Wait()
}

func (o *Observer) askAll(ctx context.Context, depth link.Depth, proofs *prover) {
	seen := o.facts()
	var all, loop sync.WaitGroup
	loop.Go(func() { o.askLoop(ctx) })
	attachment, resolved := attach.Of(seen), make(chan struct{})
	for _, m := range seen.Masters {
		if _, attached := attachment.To(m.Entry); m.Invalid != "" || depth == link.Linked && !attached {
			continue
		}
		all.Go(func() {
			patient, cancel := context.WithTimeout(ctx, patienceWith(m.Probed))
			defer cancel()
			probe := o.probe(patient, seen, m, pingAfter(m.Probed))
			if !probe.Answered || depth != link.Deep {
				return
			}
			// The whole path is proven only for a master known as a standby, and that may need the others' addresses.
			if !attach.Of(o.facts()).Known {
				<-resolved
			}
			o.rehearse(ctx, seen, m, probe.Address)
			loop.Wait()
			if _, attached := attach.Of(o.facts()).To(m.Entry); attached && timeLeft(ctx) > answerTimeout/2 {
				o.roundTrip(ctx)
			}
		})
	}
	o.resolveAll(ctx, func() { proofs.proveNewLinks(ctx) })
	close(resolved)
	o.probeApart(ctx, &all, false)
	all.Wait()
	proofs.running.Wait()
	loop.Wait()
}

func patienceWith(probed link.Probed) time.Duration {
	if silent(probed.Probe) && probed.Streak > 1 {
		return againTimeout
	}
	return answerTimeout
}

func timeLeft(ctx context.Context) time.Duration {
	deadline, _ := ctx.Deadline()
	return time.Until(deadline)
}

func (o *Observer) probeApart(ctx context.Context, all *sync.WaitGroup, onlyNew bool) {
	seen := o.facts()
	for _, l := range apart(seen) {
		held := heldAt(seen, l)
		if onlyNew && held.Probe != nil {
			continue
		}
		all.Go(func() {
			ctx, cancel := context.WithTimeout(ctx, patienceWith(held))
			defer cancel()
			o.probeHeld(ctx, seen, l, pingAfter(held))
		})
	}
}

func heldAt(seen link.Observation, l attach.Link) link.Probed {
	held, _ := list.Find(seen.Held, func(held link.HeldFacts) bool { return held.Address == l.Request })
	return held.Probed
}

// awaitLink reads the sockets again, and gives a switch that is under way a moment to end.
func (o *Observer) awaitLink(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, switchTime)
	defer cancel()
	for o.facts().Process.Daemon != nil && switching(o.Look(ctx, link.Links)) {
		if !wait.For(ctx, pollEvery) {
			return
		}
	}
}

func switching(seen link.Observation) bool {
	attachment := attach.Of(seen)
	answering := len(list.Where(seen.Masters, func(m link.MasterFacts) bool { return answered(m.Probe) }))
	if seen.Mode() != link.ModeActiveActive {
		answering = min(answering, 1)
	}
	connectedBefore := seen.Loop != nil && seen.Loop.Listed
	return connectedBefore &&
		((attachment.Known && len(attachment.Links) < answering) || (!attachment.Known && len(attachment.Rivals) > 0))
}

// probeNewLinks probes the masters of links that were made during the look.
func (o *Observer) probeNewLinks(ctx context.Context, proofs *prover) {
	if proofs.proveNewLinks(ctx) {
		defer o.readSockets(ctx)
		defer proofs.running.Wait()
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), max(timeLeft(ctx), againTimeout/2))
	defer cancel()
	var all sync.WaitGroup
	seen := o.facts()
	for _, l := range attach.Of(seen).Links {
		if l.Master != attach.Unlisted && seen.Masters[l.Master].Probe == nil {
			all.Go(func() { o.probe(ctx, seen, seen.Masters[l.Master], ping) })
		}
	}
	o.probeApart(ctx, &all, true)
	all.Wait()
}
