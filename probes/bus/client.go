package bus

import (
	"bufio"
	"context"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"saltlink/probes/internal/watchdog"
	"saltlink/probes/internal/wire"
	"saltlink/probes/release"
)

const (
	retryInterval = 250 * time.Millisecond
	checkInterval = 2 * time.Second
	minionBacklog = 256
	masterBacklog = 16384 // a whole fleet may sign in at once
	readBuffer    = 16 << 10
)

// Options tunes a Client.
type Options struct {
	// SaltVersion, such as "3008.4", tells the framing to send. If it does not, the framing is found out harmlessly.
	SaltVersion string
}

// Client is one lasting subscription to a bus. It is safe for concurrent use.
type Client struct {
	addr    Address
	traits  atomic.Pointer[release.Traits]
	returns atomic.Pointer[[]Return]
	events  chan Event
	life    context.Context // ends with Close
	stop    context.CancelFunc
	stopped chan struct{}
	current chan *subscription // holds the subscription, or nil; taking it is the lock
}

// subscription is one connection to one run of the daemon.
type subscription struct {
	conn    net.Conn
	socket  os.FileInfo // of a Unix socket, when it was connected
	ended   chan struct{}
	framing atomic.Int32 // the framing to send, once it has been shown
	talks   sync.Map     // the set of *talk in progress
}

// Open subscribes in the background, and again whenever the daemon comes back. It never blocks.
func Open(addr Address, opts Options) *Client {
	backlog := minionBacklog
	if addr.Pull == "" {
		backlog = masterBacklog
	}
	c := &Client{
		addr: addr, events: make(chan Event, backlog), stopped: make(chan struct{}),
		current: make(chan *subscription, 1),
	}
	c.life, c.stop = context.WithCancel(context.Background())
	c.SetSaltVersion(opts.SaltVersion)
	c.current <- nil
	go c.keepSubscribed()
	return c
}

// Events is closed by Close. A consumer that falls behind loses the oldest events; the daemon never waits for it.
func (c *Client) Events() <-chan Event { return c.events }

// SetSaltVersion replaces Options.SaltVersion, for a daemon that was upgraded or found late.
func (c *Client) SetSaltVersion(version string) { c.traits.Store(new(release.Of(version, ""))) }

// Listening says whether the subscription is up and, if not, why. It sends nothing.
func (c *Client) Listening(ctx context.Context) Answer {
	if _, err := c.subscribe(ctx); err != nil {
		return failed(err)
	}
	return Answer{Answered: true}
}

// Close ends the subscription and every call in progress. It may be called more than once.
func (c *Client) Close() {
	c.stop()
	<-c.stopped
}

func (c *Client) keepSubscribed() {
	for c.life.Err() == nil {
		if sub, err := c.subscribe(c.life); err == nil {
			c.pause(checkInterval, sub.ended)
		}
		c.pause(retryInterval, nil)
	}
	if sub := <-c.current; sub != nil {
		sub.end()
	}
	close(c.events)
	close(c.stopped)
}

func (c *Client) pause(d time.Duration, wake <-chan struct{}) {
	select {
	case <-time.After(d):
	case <-wake:
	case <-c.life.Done():
	}
}

func (c *Client) subscribe(ctx context.Context) (sub *subscription, err error) {
	ctx, cancel := wire.Bounded(ctx)
	defer cancel()
	select {
	case sub = <-c.current:
		defer func() { c.current <- sub }()
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-c.life.Done():
		return nil, net.ErrClosed
	}
	if sub != nil {
		if sub.live(c.addr) {
			return sub, nil
		}
		sub.end()
	}
	socket := c.addr.socketFile()
	conn, err := c.addr.dial(ctx, c.addr.Pub)
	if err != nil {
		return nil, err
	}
	sub = &subscription{conn: conn, socket: socket, ended: make(chan struct{})}
	go c.drain(sub)
	return sub, nil
}

// live also looks at the socket file: a job that outlives its daemon keeps our connection open, but silent.
func (s *subscription) live(addr Address) bool {
	select {
	case <-s.ended:
		return false
	default:
		now := addr.socketFile()
		return s.socket == nil || now == nil || os.SameFile(s.socket, now)
	}
}

func (s *subscription) end() {
	_ = s.conn.Close()
	<-s.ended
}

// drain reads without ever waiting for a consumer.
func (c *Client) drain(sub *subscription) {
	defer close(sub.ended)
	// While this process is stopped nothing reads, and the daemon would keep every event for it.
	if conn, ok := sub.conn.(syscall.Conn); ok {
		defer watchdog.Guard(conn)()
	}
	defer sub.conn.Close()
	c.publish(Event{Kind: Subscribed})
	src := bufio.NewReaderSize(sub.conn, readBuffer)
	for {
		m, f, err := readMessage(src)
		if err != nil {
			break
		}
		if f == prefixed { // Every release that writes lengths also reads them.
			sub.framing.Store(int32(prefixed))
		}
		if m.event.Kind != "" {
			c.publish(m.event)
		}
		if m.job != nil {
			c.noteReturn(*m.job)
		}
		sub.offer(m)
	}
	if c.life.Err() == nil {
		c.publish(Event{Kind: Unsubscribed})
	}
}

func (c *Client) publish(e Event) {
	e.At = time.Now()
	if len(c.events) == cap(c.events) {
		select {
		case <-c.events:
		default:
		}
	}
	c.events <- e // There is room: only one drain runs at a time.
}
