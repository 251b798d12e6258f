package observe

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"sync"
	"time"

	"saltlink/backend/attach"
	"saltlink/backend/link"
	"saltlink/probes/master"
	"saltlink/probes/release"
	"saltlink/probes/sockets"
)

const (
	// leastProofTime is the shortest wait after which silence counts.
	leastProofTime = 2 * time.Second
	// connectTime is how long a proof waits, at least, to see whether the master's host can be reached.
	connectTime = 400 * time.Millisecond
)

func targetAt(seen link.Observation, at netip.AddrPort) master.Target {
	target := targetOf(seen, link.MasterFacts{RequestPort: int(at.Port())})
	target.Host, target.Address = at.Addr().String(), at.Addr().String()
	return target
}

func (o *Observer) changePath(ctx context.Context, name string, change func(*link.PathFacts)) {
	if errors.Is(ctx.Err(), context.Canceled) {
		return
	}
	o.update(func(seen *link.Observation) {
		index := slices.IndexFunc(seen.Paths, func(p link.PathFacts) bool { return p.Master == name })
		if index < 0 {
			index, seen.Paths = len(seen.Paths), append(seen.Paths, link.PathFacts{Master: name})
		}
		change(&seen.Paths[index])
	})
}

// prover starts the proofs of each link once in a look, as soon as the link can be named.
type prover struct {
	*Observer
	begun   sync.Map
	running sync.WaitGroup
}

func (p *prover) proveNewLinks(ctx context.Context) (started bool) {
	seen := p.facts()
	for _, l := range attach.Of(seen).Links {
		_, begun := p.begun.LoadOrStore(l.Socket.Local.String()+l.Name, true)
		if begun || timeLeft(ctx) < leastProofTime {
			continue
		}
		started = true
		within := func(patience time.Duration, prove func(context.Context)) {
			p.running.Go(func() {
				ctx, cancel := context.WithTimeout(ctx, patience)
				defer cancel()
				prove(ctx)
			})
		}
		patience := patienceWith(reachedBy(seen, l))
		within(min(patience, patienceWith(seen.PathTo(l.Name).Publisher)), func(ctx context.Context) {
			p.notePublisher(ctx, l.Name, greetPublisher(ctx, seen, l.Socket.Remote))
		})
		within(patience, func(ctx context.Context) { p.proveSockets(ctx, seen, l) })
		within(patience, func(ctx context.Context) { p.pingLarge(ctx, seen, l.Name, l.Request) })
	}
	return started
}

// reachedBy is the last probe of the request port that the link uses.
func reachedBy(seen link.Observation, l attach.Link) link.Probed {
	if held := heldAt(seen, l); held.Probe != nil || l.Master == attach.Unlisted {
		return held
	}
	return seen.Masters[l.Master].Probed
}

// greetPublisher cannot fool Salt's alive check for a master in use, since the daemon's socket passes it already.
func greetPublisher(ctx context.Context, seen link.Observation, at netip.AddrPort) answer {
	return hedged(ctx, targetAt(seen, at), master.Publisher)
}

func (o *Observer) notePublisher(ctx context.Context, name string, got answer) {
	o.changePath(ctx, name, func(p *link.PathFacts) {
		noteProbe(&p.Publisher, got)
		p.Publisher.Pings = nil
	})
}

// proveSockets asks whether the master's end still hears the daemon's sockets. The answers show in their health.
func (o *Observer) proveSockets(ctx context.Context, seen link.Observation, l attach.Link) {
	reachable := func(ctx context.Context) bool {
		patience := connectTime
		if health := l.Socket.Health; health != nil {
			patience += 2 * health.RTT
		}
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		return master.Probe(ctx, targetAt(seen, l.Request), master.Greeting).ConnectTime > 0
	}
	var subscription, requests sockets.Proof
	var both sync.WaitGroup
	if socket, found := attach.RequestSocket(seen, l); found && !seen.SaltHas(release.ConnectsForEachRequest) {
		both.Go(func() { requests = sockets.Prove(ctx, socket, reachable) })
	}
	subscription = sockets.Prove(ctx, l.Socket, reachable)
	both.Wait()
	if l.Socket.Health != nil && (subscription.Silent || requests.Silent || o.isFirst(l.Name)) {
		o.readSockets(ctx)
	}
	o.changePath(ctx, l.Name, func(p *link.PathFacts) { p.Subscription, p.Requests = &subscription, &requests })
}

func (o *Observer) isFirst(name string) bool {
	return o.watched.Load() && o.facts().PathTo(name).Subscription == nil
}

// pingLarge sends a small ping after large ones that stay unanswered. A master that is only slow answers in order.
func (o *Observer) pingLarge(ctx context.Context, seen link.Observation, name string, at netip.AddrPort) {
	if timeLeft(ctx) < leastProofTime {
		return
	}
	target, small := targetAt(seen, at), make(chan bool, 1)
	later := time.AfterFunc(timeLeft(ctx)*4/5, func() { small <- master.Probe(ctx, target, master.Ping).Answered })
	got := hedged(ctx, target, master.LargePing)
	overtaken := !later.Stop() && !got.Answered && <-small
	o.changePath(ctx, name, func(p *link.PathFacts) {
		noteProbe(&p.Large, got)
		p.Large.Pings, p.Overtaken = nil, overtaken
	})
}

// hedges is how many probes a single look sends, at most, within one time-out.
const hedges = 3

func hedged(ctx context.Context, target master.Target, depth master.Depth) answer {
	return answer{hedge(ctx, hedges, func(ctx context.Context) (master.Result, bool) {
		result := master.Probe(ctx, target, depth)
		return result, result.Answered
	}), 1}
}

// hedge asks again while the first try is out, so that lost packets do not read as silence.
// Any answer counts, and else the first try's failure.
func hedge[T any](ctx context.Context, tries int, ask func(context.Context) (result T, answered bool)) T {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	results := make(chan T, tries)
	go func() {
		result, _ := ask(ctx)
		results <- result
	}()
	for n := 1; n < tries; n++ {
		defer time.AfterFunc(timeLeft(ctx)*time.Duration(n)/time.Duration(tries+1), func() {
			if result, answered := ask(ctx); answered {
				results <- result
			}
		}).Stop()
	}
	return <-results
}

// keepPaths drops the facts of the masters whose link is new. Those of a master that was left age with the deep look.
func (o *Observer) keepPaths(now attach.Attachment) {
	for _, l := range now.Links {
		if before, held := o.attachment.To(l.Name); held && attach.SameSocket(before.Socket, l.Socket) {
			continue
		}
		o.seen.Paths = append(
			slices.DeleteFunc(o.seen.Paths, func(p link.PathFacts) bool { return p.Master == l.Name }),
			link.PathFacts{Master: l.Name, First: o.watched.Load() && !o.attachment.Known})
	}
}

func dropped(seen link.Observation, l attach.Link) bool {
	proof := seen.PathTo(l.Name).Subscription
	return proof != nil && proof.Silent && l.Socket.Health != nil &&
		l.Socket.Health.Unanswered+proof.Missed >= sockets.Unheard
}

func stalled(publisher link.Probed) bool {
	return silent(publisher.Probe) && publisher.Probe.Failure == master.NoGreeting && publisher.Streak > 1
}
