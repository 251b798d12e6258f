package bus

import "context"

// Options tunes a Client.
type Options struct {
	// SaltVersion, such as "3008.4", tells the framing to send. Empty is allowed.
	SaltVersion string
}

// Client is one lasting subscription to a bus. It is safe for concurrent use.
type Client struct{ events chan Event }

// Open subscribes in the background, and again whenever the daemon comes back. It never blocks.
func Open(_ Address, _ Options) *Client { return &Client{events: make(chan Event)} }

// Events is closed by Close. A consumer that falls behind loses the oldest events.
func (c *Client) Events() <-chan Event { return c.events }

// SetSaltVersion replaces Options.SaltVersion, for a daemon that was upgraded or found late.
func (c *Client) SetSaltVersion(string) {}

// Schedule asks the minion's loop for its live schedule.
func (c *Client) Schedule(context.Context) Schedule {
	return Schedule{Answer: Answer{Failure: Unsupported}}
}

// Disconnect tells the minion that its link to master (named without a port) is lost. An error is a *SendError.
func (c *Client) Disconnect(context.Context, string) error { return &SendError{Failure: Unsupported} }

// Failback tells the minion that its first master is back. An error is a *SendError.
func (c *Client) Failback(context.Context, string) error { return &SendError{Failure: Unsupported} }

// RoundTrip sends a harmless request to the current master over the daemon's own signed-in channel.
func (c *Client) RoundTrip(context.Context, string) Answer { return Answer{Failure: Unsupported} }

// AnswersRoundTrip reports whether a release is known to answer RoundTrip.
func AnswersRoundTrip(string) bool { return false }

// Close ends the subscription.
func (c *Client) Close() { close(c.events) }
