package bus

import (
	"context"
	"crypto/rand"
	"time"

	"saltlink/probes/internal/wire"
	"saltlink/probes/release"
)

// Disconnect tells the minion that its link to master (named without a port) is lost. An error is a *SendError.
// Success means that the minion's bus carried the event, not that the minion moved.
func (c *Client) Disconnect(ctx context.Context, master string) error {
	return c.deliver(ctx, tagDisconnected, master)
}

// Failback tells the minion that its first master is back. It reports as Disconnect does.
func (c *Client) Failback(ctx context.Context, master string) error {
	return c.deliver(ctx, tagFailback, master)
}

// deliver sends the event once. A marker goes first, so that a frozen minion is not left an order to carry out when it
// thaws.
func (c *Client) deliver(ctx context.Context, tag, master string) error {
	written := false
	err := c.converse(ctx, func(ctx context.Context, t *talk) error {
		if err := t.ping(ctx); err != nil {
			return err
		}
		nonce := rand.Text()
		conn, err := t.send(ctx, tag, wire.Fields{"master": master, markerField: nonce})
		if written = conn != nil; err != nil {
			return err
		}
		return t.await(ctx, echoOf(nonce))
	})
	if err == nil {
		return nil
	}
	why := failed(err)
	return &SendError{Failure: why.Failure, Written: written, Detail: why.Detail}
}

// AnswersRoundTrip reports whether a release is known to answer RoundTrip.
//
// Deprecated: ask package release for the trait.
func AnswersRoundTrip(version string) bool {
	return release.Of(version, "").Has(release.AnswersRoundTrip)
}

// RoundTrip sends a harmless request to the current master over the daemon's own signed-in channel.
//
// The minion logs an error if master is not its current one, and an active-active minion does so for each of its
// others. On a dead link the request waits ahead of job returns, so it is for a user's request, not for polling.
func (c *Client) RoundTrip(ctx context.Context, master string) Answer {
	if !c.traits.Load().Has(release.AnswersRoundTrip) {
		return Answer{Failure: Unsupported, Detail: "this Salt release does not answer a round trip"}
	}
	answer := Answer{Failure: Timeout, Detail: "no answer came over the daemon's own channel"}
	err := c.converse(ctx, func(ctx context.Context, t *talk) error {
		start, id := time.Now(), rand.Text()
		if _, err := t.send(ctx, tagRequest+id+"/"+master, wire.Fields{"cmd": "_file_envs"}); err != nil {
			return err
		}
		return t.await(ctx, func(m message) bool {
			if m.returned == id && !m.timedOut {
				answer = Answer{Answered: true, Time: wire.Since(start)}
			}
			return m.returned == id
		})
	})
	if err != nil && !wire.IsTimeout(err) {
		return failed(err)
	}
	return answer
}
