package master

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/coder/websocket"

	"saltlink/probes/internal/wire"
)

const tcpStart = 0x82 // a map of two entries, head and body

// takeLeave is the greeting of tcp and ws, whose masters never speak first:
// a running loop answers a hang-up with its own.
func takeLeave(_ context.Context, c *conn, _ endpoint) (_ requester, err error) {
	if half, ok := c.Conn.(*net.TCPConn); ok {
		err = half.CloseWrite()
	}
	if err == nil {
		err = c.expect(tcpStart)
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return nil, err
}

// greetTCP has nothing to do: on this transport the master speaks only when asked.
func greetTCP(_ context.Context, c *conn, _ endpoint) (requester, error) { return c.askTCP, nil }

func (c *conn) askTCP(request wire.Fields) (out reply, err error) {
	if _, err := c.Write(wire.Pack(wire.Fields{"head": wire.Fields{"mid": 1}, "body": request})); err != nil {
		return out, err
	}
	if err := c.expect(tcpStart); err != nil {
		return out, err
	}
	r := wire.NewReader(c.in, maxReply)
	r.Map(func(key string) {
		if key == "body" {
			out = readReply(r)
		}
	})
	return out, r.Err()
}

// httpConn notices at the first byte that the peer does not speak HTTP. Only the goroutine that reads touches it.
type httpConn struct {
	*conn
	checked bool
}

func (h *httpConn) Read(p []byte) (int, error) {
	if !h.checked {
		h.checked = true
		if err := h.expect('H'); err != nil {
			return 0, err
		}
	}
	return h.conn.Read(p)
}

func greetWS(ctx context.Context, c *conn, e endpoint) (requester, error) {
	ws, resp, err := upgrade(ctx, c, e) //nolint:bodyclose // websocket.Dial closes it.
	var f *fault
	switch {
	case err != nil && resp != nil:
		return nil, failed(NotSalt, "an HTTP server that takes no WebSocket on /ws")
	case err != nil && !errors.As(err, &f) && ctx.Err() == nil:
		if other := identify(ctx, e, WS); other != nil {
			return nil, other
		}
		fallthrough
	case err != nil:
		return nil, err
	}
	if date, err := http.ParseTime(resp.Header.Get("Date")); err == nil {
		c.clockAhead = time.Until(date).Truncate(time.Second)
	}
	ws.SetReadLimit(maxReply)
	context.AfterFunc(ctx, func() { _ = ws.CloseNow() })
	return func(request wire.Fields) (reply, error) { return askWS(ctx, ws, request) }, nil
}

// upgrade does the handshake on c alone: no proxy and no redirect can lead anywhere else.
func upgrade(ctx context.Context, c *conn, e endpoint) (*websocket.Conn, *http.Response, error) {
	client := &http.Client{
		Transport: &http.Transport{
			DialContext: func(context.Context, string, string) (net.Conn, error) {
				return &httpConn{conn: c}, nil
			},
			MaxResponseHeaderBytes: maxReply,
		},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	url := "ws://" + strings.Replace(e.remote.String(), "%", "%25", 1) + "/ws"
	return websocket.Dial(ctx, url, &websocket.DialOptions{HTTPClient: client})
}

func askWS(ctx context.Context, ws *websocket.Conn, request wire.Fields) (reply, error) {
	if err := ws.Write(ctx, websocket.MessageBinary, wire.Pack(request)); err != nil {
		return reply{}, err
	}
	_, answer, err := ws.Read(ctx)
	if errors.Is(err, websocket.ErrMessageTooBig) {
		return reply{}, wire.ErrTooLarge
	}
	if err != nil {
		return reply{}, err
	}
	return parseReply(answer)
}
