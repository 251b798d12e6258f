package master

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/go-zeromq/zmq4"
	"github.com/go-zeromq/zmq4/security/null"
	"github.com/vmihailenco/msgpack/v5"
	"go.uber.org/goleak"
)

const patience = time.Minute

var transports = []Transport{ZeroMQ, TCP, WS}

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type request struct {
	Version int            `msgpack:"version"`
	Load    map[string]any `msgpack:"load"`
}

// answerer is a mock master's worker. It returns nil to stay silent.
type answerer func(request) any

func pong(r request) any {
	if r.Version != 3 {
		return nil
	}
	return r.Load
}

func pack(v any) []byte {
	b, _ := msgpack.Marshal(v)
	return b
}

func targetOf(addr net.Addr, transport Transport) Target {
	return Target{Host: "127.0.0.1", Port: addr.(*net.TCPAddr).Port, Transport: transport}
}

// serve runs handle for each connection to a new loopback port, and then hangs up.
func serve(t testing.TB, handle func(net.Conn)) Target {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = l.Close() })
	go func() {
		for c, err := l.Accept(); err == nil; c, err = l.Accept() {
			go func() {
				defer c.Close()
				handle(c)
			}()
		}
	}()
	return targetOf(l.Addr(), "")
}

// says writes text, and then listens until the peer leaves.
func says(text string) func(net.Conn) {
	return func(c net.Conn) {
		_, _ = io.WriteString(c, text)
		_, _ = io.Copy(io.Discard, c)
	}
}

func mockMaster(t testing.TB, transport Transport, answer answerer) Target {
	if transport == WS {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			serveWS(w, r, answer)
		}))
		t.Cleanup(server.Close)
		return targetOf(server.Listener.Addr(), WS)
	}
	handle := map[Transport]func(net.Conn, answerer){ZeroMQ: serveZeroMQ, TCP: serveTCP}[transport]
	target := serve(t, func(c net.Conn) { handle(c, answer) })
	target.Transport = transport
	return target
}

func serveZeroMQ(c net.Conn, answer answerer) {
	z, err := zmq4.Open(c, null.Security(), zmq4.Router, nil, true, nil)
	for err == nil {
		var msg zmq4.Msg
		var r request
		if msg, err = z.RecvMsg(); err != nil || len(msg.Frames) != 2 || msgpack.Unmarshal(msg.Frames[1], &r) != nil {
			return
		}
		if reply := answer(r); reply != nil {
			err = z.SendMsg(zmq4.NewMsgFrom(nil, pack(reply)))
		}
	}
}

func serveTCP(c net.Conn, answer answerer) {
	var frame struct {
		Head msgpack.RawMessage `msgpack:"head"`
		Body request            `msgpack:"body"`
	}
	for dec := msgpack.NewDecoder(c); dec.Decode(&frame) == nil; {
		if reply := answer(frame.Body); reply != nil {
			_, _ = c.Write(pack(map[string]any{"head": frame.Head, "body": reply}))
		}
	}
}

func serveWS(w http.ResponseWriter, r *http.Request, answer answerer) {
	w.Header().Set("Server", "Python/3.11 aiohttp/3.13")
	ws, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	defer func() { _ = ws.CloseNow() }()
	for {
		var req request
		if _, b, err := ws.Read(r.Context()); err != nil || msgpack.Unmarshal(b, &req) != nil {
			return
		}
		if reply := answer(req); reply != nil {
			_ = ws.Write(r.Context(), websocket.MessageBinary, pack(reply))
		}
	}
}

func within(t testing.TB, limit time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), limit)
	t.Cleanup(cancel)
	return ctx
}

// timesOut probes with ever longer deadlines until the probe gets as far as want,
// so that a busy machine cannot fail it.
func timesOut(t *testing.T, target Target, want Failure) {
	t.Helper()
	var r Result
	for limit := 100 * time.Millisecond; limit < patience/4; limit *= 2 {
		if r = Probe(within(t, limit), target, Ping); r.Failure == want && !r.Answered {
			return
		}
	}
	t.Errorf("%s: %+v, want %s", target.Transport, r, want)
}
