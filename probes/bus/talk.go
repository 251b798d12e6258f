package bus

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"net"
	"strings"
	"time"

	"saltlink/probes/internal/wire"
)

const (
	bareAttempts = 3
	echoPatience = 50 * time.Millisecond
	resendAfter  = 200 * time.Millisecond
	resendGrowth = 3
	inboxSize    = 128
)

var (
	errListenOnly = errors.New("this bus is only listened to")
	errEnded      = errors.New("the daemon closed its event bus")
)

// talk is one exchange with the minion: what is sent, and the replies that the subscription passes on.
type talk struct {
	addr    Address
	sub     *subscription
	framing framing
	token   string
	inbox   chan message
	conns   []net.Conn // kept open to the end, since some releases drop a frame that arrives together with a close
}

// converse runs an exchange with a deadline, on a live subscription, in a framing that the minion reads.
func (c *Client) converse(ctx context.Context, exchange func(context.Context, *talk) error) error {
	if c.addr.Pull == "" {
		return errListenOnly
	}
	ctx, cancel := wire.Bounded(ctx)
	defer cancel()
	defer context.AfterFunc(c.life, cancel)()
	sub, err := c.subscribe(ctx)
	if err != nil {
		return err
	}
	t := &talk{addr: c.addr, sub: sub, framing: framing(sub.framing.Load()), inbox: make(chan message, inboxSize)}
	if t.token, err = c.addr.token(); err != nil {
		return err
	}
	sub.talks.Store(t, nil)
	defer t.close()
	if t.framing == unknownFraming {
		t.framing = knownFraming(*c.traits.Load())
	}
	if t.framing == unknownFraming {
		if err := t.findFraming(ctx); err != nil {
			return err
		}
		sub.framing.Store(int32(t.framing))
	}
	return exchange(ctx, t)
}

func (t *talk) close() {
	t.sub.talks.Delete(t)
	for _, conn := range t.conns {
		_ = conn.Close()
	}
}

func (s *subscription) offer(m message) {
	if m.nonce == "" && m.schedule == nil && m.returned == "" {
		return
	}
	for key := range s.talks.Range {
		select {
		case key.(*talk).inbox <- m:
		default:
		}
	}
}

// findFraming tries bare frames first, which a length reader drops in silence, while the reverse logs an error.
// Silence alone proves nothing, since the minion may be frozen; so each attempt waits until its loop has hung up.
func (t *talk) findFraming(ctx context.Context) error {
	t.framing = bare
	nonce := rand.Text()
	for range bareAttempts {
		conn, err := t.send(ctx, tagMarker, wire.Fields{markerField: nonce})
		if err != nil {
			return err
		}
		if t.awaitFor(ctx, echoPatience, echoOf(nonce)) == nil {
			return nil
		}
		if err := awaitHangUp(ctx, conn); err != nil {
			return err
		}
	}
	if t.awaitFor(ctx, echoPatience, echoOf(nonce)) == nil {
		return nil
	}
	t.framing = prefixed
	return t.ping(ctx)
}

func (t *talk) awaitFor(ctx context.Context, patience time.Duration, wanted func(message) bool) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return t.await(ctx, wanted)
}

func awaitHangUp(ctx context.Context, conn net.Conn) error {
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		_ = half.CloseWrite()
	}
	_, _ = io.Copy(io.Discard, conn) // A reset is a hang-up too.
	return ctx.Err()
}

// ping proves that the loop runs and reads our framing.
func (t *talk) ping(ctx context.Context) error { return t.insist(ctx, tagMarker, wire.Fields{}) }

// insist sends a harmless event, ever less often, until it is echoed.
// A busy loop may handle the event before it has accepted a new subscription, and that echo is lost.
func (t *talk) insist(ctx context.Context, tag string, data wire.Fields) error {
	nonce := rand.Text()
	data[markerField] = nonce
	if _, err := t.send(ctx, tag, data); err != nil {
		return err
	}
	probe := rand.Text()
	for wait := resendAfter; ; wait *= resendGrowth {
		var echoed string
		err := t.awaitFor(ctx, wait, func(m message) bool {
			echoed = m.nonce
			return echoed == nonce || echoed == probe
		})
		switch {
		case err == nil && echoed == probe:
			t.framing = bare
			t.sub.framing.Store(int32(bare))
		case err == nil:
			t.sub.framing.Store(int32(t.framing))
			return nil
		case ctx.Err() != nil || !errors.Is(err, context.DeadlineExceeded):
			return err
		case t.framing == prefixed && framing(t.sub.framing.Load()) == unknownFraming:
			// The daemon may be older than the files on disk. One that is not drops a bare frame in silence.
			t.framing = bare
			_, _ = t.send(ctx, tagMarker, wire.Fields{markerField: probe})
			t.framing = prefixed
		}
		_, _ = t.send(ctx, tag, data) // If this one cannot be sent, the earlier may still be echoed.
	}
}

// send writes one event on a connection of its own. That is nil only if nothing can have been written.
func (t *talk) send(ctx context.Context, tag string, data wire.Fields) (net.Conn, error) {
	conn, err := t.addr.dial(ctx, t.addr.Pull)
	if err != nil {
		return nil, err
	}
	t.conns = append(t.conns, conn)
	if t.token != "" && (tag == tagListRequest || strings.HasPrefix(tag, tagRequest)) {
		data[tokenField] = t.token
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if _, err = conn.Write(t.framing.encode(tag, data)); err != nil {
		return conn, cmp.Or(ctx.Err(), err) // A write that the deadline cut off is no broken bus.
	}
	return conn, nil
}

func (t *talk) await(ctx context.Context, wanted func(message) bool) error {
	for {
		var err error
		select {
		case m := <-t.inbox:
			if wanted(m) {
				return nil
			}
			continue
		case <-t.sub.ended:
			err = errEnded
		case <-ctx.Done():
			err = ctx.Err()
		}
		for range len(t.inbox) { // What came just before the end still counts.
			if wanted(<-t.inbox) {
				return nil
			}
		}
		return err
	}
}

func echoOf(nonce string) func(message) bool {
	return func(m message) bool { return m.nonce == nonce }
}

func failed(err error) Answer {
	a := Answer{Failure: Broken, Detail: err.Error()}
	switch {
	case errors.Is(err, errListenOnly):
		a.Failure = Unsupported
	case errors.Is(err, fs.ErrNotExist):
		a.Failure = NoSocket
	case errors.Is(err, fs.ErrPermission):
		a.Failure = Denied
	case wire.IsRefused(err):
		a.Failure = Refused
	case wire.IsTimeout(err):
		a.Failure, a.Detail = Timeout, "the daemon did not answer on its event bus in time"
	}
	return a
}
