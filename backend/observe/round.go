package observe

import (
	"context"
	"sync"
	"time"

	"saltlink/backend/link"
	"saltlink/probes/master"
	"saltlink/probes/release"
)

// A question asks one request port.
type question func(ctx context.Context, target master.Target) answer

// An answer is the result of a question, and the number of probes that had it.
type answer struct {
	master.Result
	probes int
}

func ping(ctx context.Context, target master.Target) answer { return hedged(ctx, target, master.Ping) }

// pingAfter pings, but first asks for a greeting that a watch has just missed.
// Over tcp an unanswered ping would make a frozen master look merely slow.
func pingAfter(before link.Probed) question {
	if !silent(before.Probe) || before.Probe.Depth != master.Greeting {
		return ping
	}
	return func(ctx context.Context, target master.Target) answer {
		if greeting := master.Probe(ctx, target, master.Greeting); !greeting.Answered {
			return answer{greeting, 1}
		}
		return ping(ctx, target)
	}
}

// A master that greets and has answered no ping may only be overloaded. It is pinged stalledPings times as often, not
// on every round, and given stalledPatience times as long, so that one which is merely slow gets to answer.
const (
	stalledPings    = 4
	stalledPatience = 6
)

// round is a watch's question to a port that last answered as in before.
func (w *watcher) round(name string, pace Pace, before link.Probed) question {
	tries := 1
	if !silent(before.Probe) || before.Streak < w.pace.Tries {
		tries = max(1, w.pace.Tries)
	}
	return func(ctx context.Context, target master.Target) answer {
		got := w.greetAndPing(ctx, name, pace.pingEvery(target.Transport), before.Probe,
			func(depth master.Depth) answer {
				return insist(ctx, tries, w.pace.patience(depth, before.Probe),
					func(ctx context.Context) master.Result {
						return master.Probe(ctx, target, depth)
					})
			})
		// The host may explain a new silence, by an address that it has lost.
		// And data on the link tells a slow master from a dead one.
		if !got.Answered && (!silent(before.Probe) || got.probes > 1) {
			w.Look(ctx, link.Links)
		}
		return got
	}
}

// pingEvery is the pace's Ping, except that it spares a master whose log would fill with a ping on every round.
func (p Pace) pingEvery(transport master.Transport) time.Duration {
	if p.Ping == 0 && release.Of("", string(transport)).Has(release.LogsEachRequest) {
		return FleetPace().Ping
	}
	return p.Ping
}

func (p Pace) patience(depth master.Depth, last *master.Result) time.Duration {
	if p.Ping > 0 && depth == master.Ping && last != nil && last.Failure == master.NoAnswer {
		return stalledPatience * p.Timeout
	}
	return p.Timeout
}

// greetAndPing pings when one is due, and after a silence, since a greeting does not show that the workers are back.
// Between pings, a greeting leaves the last ping's verdict and time standing.
func (w *watcher) greetAndPing(
	ctx context.Context, name string, every time.Duration, last *master.Result, ask func(master.Depth) answer,
) answer {
	if every == 0 {
		return ask(master.Ping)
	}
	got := ask(master.Greeting)
	if !got.Answered || ctx.Err() != nil {
		return got
	}
	if w.isDue("ping "+name, every) || last == nil || last.Address != got.Address ||
		(!last.Answered && last.Failure != master.NoAnswer) {
		share := 1.0
		if got = ask(master.Ping); !got.Answered {
			share /= stalledPings
		}
		w.began("ping "+name, share, false)
		return got
	}
	if !last.Answered {
		return answer{Result: *last}
	}
	got.PingTime = last.PingTime
	return got
}

// insist starts further probes while none has been answered, and lets all of them wait until the one time-out.
// So neither a lost packet nor a slow answer reads as silence, and silence is known after a single time-out.
func insist(ctx context.Context, tries int, timeout time.Duration, probe func(context.Context) master.Result) answer {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	var running sync.WaitGroup
	defer running.Wait()
	defer cancel()
	results := make(chan master.Result, tries)
	start := func() { running.Go(func() { results <- probe(ctx) }) }
	start()
	again := time.NewTicker(max(timeout/time.Duration(tries+1), time.Millisecond))
	defer again.Stop()
	var failed answer
	for started, done := 1, ctx.Done(); failed.probes < tries; {
		select {
		case <-done:
			tries, done = started, nil
		case <-again.C:
			if started < tries && ctx.Err() == nil {
				started++
				start()
			}
		case result := <-results:
			if result.Answered {
				return answer{result, 1}
			}
			// A probe that was greeted says the most, and one that this host could not send, the least.
			if failed.probes++; failed.probes == 1 || failed.Failure == master.NotProbed ||
				result.Failure == master.NoAnswer {
				failed.Result = result
			}
		}
	}
	return failed
}
