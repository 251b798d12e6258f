package master

import (
	"bytes"
	"context"
	"errors"
	"io"
	"time"
)

const (
	// greetingPatience is how long a silent port is taken for a slow ZeroMQ master before other transports are tried
	// beside it.
	greetingPatience = 500 * time.Millisecond

	// knock is answered by a ws master, hung up on by a tcp master, and too short to be a message to a ZeroMQ master.
	// None of them logs a warning for it.
	knock = "GET /ws HTTP/1.0\r\n\r\n"

	tlsAlert     = 0x15
	tlsHandshake = 0x16
)

var errTLS = failed(TLS, "the master wants a TLS certificate, and only the minion has its private key")

func speaks(t Transport) *fault {
	return &fault{failure: OtherTransport, speaks: t, detail: "the master speaks " + string(t)}
}

// expect waits for the peer's first byte and, if it is not the wanted one, says what the peer speaks instead.
func (c *conn) expect(want byte) error {
	first, err := c.in.Peek(1)
	switch {
	case err != nil:
		return err
	case first[0] == want:
		return nil
	case first[0] == zmtpStart:
		return speaks(ZeroMQ)
	case first[0] == tlsAlert, first[0] == tlsHandshake:
		return errTLS
	}
	start, _ := c.in.Peek(c.in.Buffered())
	if !bytes.HasPrefix(start, []byte("HTTP/")) {
		return failed(NotSalt, "what answers is not a Salt master")
	}
	// Salt's ws server is aiohttp. Another aiohttp server on a master's port is too unlikely to ask further.
	if bytes.Contains(start, []byte("aiohttp")) {
		return speaks(WS)
	}
	return failed(NotSalt, "an HTTP server answers")
}

// awaitZeroMQ waits, without writing, for the greeting that a ZeroMQ master starts by itself.
// The other transports wait to be spoken to, so they look like a frozen master until they are knocked at.
func awaitZeroMQ(ctx context.Context, c *conn, e endpoint) error {
	waiting, heard := context.WithCancel(ctx)
	first := make(chan error, 1)
	go func() {
		defer heard()
		first <- c.expect(zmtpStart)
	}()
	deadline, _ := ctx.Deadline()
	select {
	case <-waiting.Done():
	case <-time.After(min(greetingPatience, time.Until(deadline)/2)):
		if other := identify(waiting, e, ZeroMQ); other != nil {
			return other
		}
	}
	return <-first
}

// identify finds out on further connections what a port speaks.
// It returns nil if that is the expected transport, or cannot be told.
func identify(ctx context.Context, e endpoint, expected Transport) *fault {
	err := e.briefly(ctx, func(c *conn) error {
		if _, err := io.WriteString(c, knock); err != nil {
			return err
		}
		return c.expect(tcpStart)
	})
	f, told := errors.AsType[*fault](err)
	if !told && ctx.Err() == nil {
		err = e.briefly(ctx, func(c *conn) error { return ping(c.askTCP) })
		if err == nil {
			return speaks(TCP)
		}
	}
	if told && f.speaks != expected {
		return f
	}
	return nil
}

// briefly takes a failure to connect for no fault: the first connection is the one that counts.
func (e endpoint) briefly(ctx context.Context, use func(*conn) error) error {
	c, err := e.dial(ctx, time.Time{})
	if err != nil {
		return io.ErrClosedPipe
	}
	defer c.Close()
	return use(c)
}
