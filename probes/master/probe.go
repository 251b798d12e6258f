package master

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"saltlink/probes/internal/wire"
)

const (
	maxReply  = 64 << 10 // a sign-in with 8192-bit keys takes under 10 KB
	maxRemark = 200
	// largePing is more than a jumbo frame holds.
	largePing = 10_000
	// Every master takes this protocol version. Current ones refuse a lower one, and log a warning.
	newestProtocol = 3
)

// requester sends one request on a connection that has been greeted, and returns the reply.
type requester func(request wire.Fields) (reply, error)

// Probe looks the master up, connects, and asks as much as depth says, all within ctx.
func Probe(ctx context.Context, t Target, depth Depth) Result {
	switch depth {
	case Greeting, Publisher:
		return visit(ctx, t, depth, nil)
	case LargePing:
		return visit(ctx, t, depth, func(ask requester) error {
			return pingWith(ask, wire.Fields{"cmd": "ping", "padding": strings.Repeat(".", largePing)})
		})
	default:
		return visit(ctx, t, Ping, ping)
	}
}

func ping(ask requester) error { return pingWith(ask, wire.Fields{"cmd": "ping"}) }

func pingWith(ask requester, load wire.Fields) error {
	r, err := ask(clearRequest(newestProtocol, load))
	switch {
	case err != nil:
		return err
	case r.cmd == "ping", strings.HasPrefix(r.remark, "bad load"): // Only a running worker says either.
		return nil
	case r.remark != "":
		return failed(NoAnswer, "the master said %q", r.remark)
	}
	return failed(NotSalt, "the answer is not that of a Salt master")
}

func clearRequest(protocol int, load wire.Fields) wire.Fields {
	request := wire.Fields{"enc": "clear", "load": load}
	if protocol > 1 {
		request["version"] = protocol
	}
	return request
}

// visit stops at the greeting if exchange is nil.
func visit(ctx context.Context, t Target, depth Depth, exchange func(requester) error) Result {
	ctx, cancel := wire.Bounded(ctx)
	defer cancel()
	res := Result{Depth: depth}
	t.Transport = cmp.Or(t.Transport, ZeroMQ)
	err := detect(ctx, t, exchange, &res)
	if res.WantsCertificate && err != nil && depth != authentication {
		res.Depth, err = Greeting, nil
	} else if res.WantsCertificate && err != nil && ctx.Err() == nil {
		err = errTLS
	}
	if depth == authentication {
		res.Depth = Ping
	}
	var f *fault
	switch {
	case err == nil:
		res.Answered = true
	case errors.Is(ctx.Err(), context.Canceled):
		res.Failure, res.Detail = NotProbed, "cancelled"
	case errors.As(err, &f):
		res.Failure, res.Speaks, res.Detail = f.failure, f.speaks, f.detail
	default:
		res.Failure, res.Detail = NotProbed, err.Error()
	}
	return res
}

// detect first tries the transport whose question does no harm to a master that speaks another.
func detect(ctx context.Context, t Target, exchange func(requester) error, res *Result) error {
	if t.Transport != Detect {
		return talk(ctx, t, exchange, res)
	}
	if t.Transport = ZeroMQ; exchange == nil {
		t.Transport = TCP
	}
	err := talk(ctx, t, exchange, res)
	if f, ok := errors.AsType[*fault](err); ok && f.speaks != "" {
		t.Transport = f.speaks
		return talk(ctx, t, exchange, res)
	}
	return err
}

func talk(ctx context.Context, t Target, exchange func(requester) error, res *Result) error {
	greet := map[Transport]func(context.Context, *conn, endpoint) (requester, error){
		ZeroMQ: greetZeroMQ, TCP: greetTCP, WS: greetWS,
	}[t.Transport]
	if greet == nil {
		return fmt.Errorf("the transport %q is not one of zeromq, tcp and ws", t.Transport)
	}
	if deadline, _ := ctx.Deadline(); time.Until(deadline) <= 0 {
		return errors.New("no time was left to ask")
	}
	c, e, err := connect(ctx, t, res)
	if err != nil {
		return err
	}
	defer c.Close()
	start := time.Now()
	if t.TLS && t.Transport != ZeroMQ {
		err := c.secure(ctx, t, e.remote.Addr(), res.Depth == authentication, res)
		if res.PingTime = wire.Since(start); err != nil {
			return interrupted(ctx, err, NoGreeting)
		}
		if exchange == nil { // Only a running loop makes a handshake.
			return nil
		}
	}
	if exchange == nil && t.Transport != ZeroMQ {
		greet = takeLeave
	} else if res.Depth == Publisher {
		greet = func(_ context.Context, c *conn, _ endpoint) (requester, error) { return nil, c.expect(zmtpStart) }
	}
	ask, err := greet(ctx, c, e)
	if err != nil {
		return interrupted(ctx, err, NoGreeting)
	}
	if res.ClockAhead = c.clockAhead; exchange != nil {
		start = time.Now()
		if err := exchange(ask); err != nil {
			return interrupted(ctx, err, NoAnswer)
		}
	}
	res.PingTime = wire.Since(start)
	return nil
}

// interrupted turns an error in the midst of an exchange into a fault;
// silence is the Failure for a peer that stopped talking.
func interrupted(ctx context.Context, err error, silence Failure) error {
	var f *fault
	switch {
	case errors.As(err, &f):
		return f
	case errors.Is(err, wire.ErrTooLarge), errors.Is(err, wire.ErrMalformed):
		return failed(NotSalt, "%v", err)
	case ctx.Err() != nil:
		return failed(silence, "connected, but no answer came in time")
	}
	return failed(silence, "connected, but the connection ended without an answer")
}

// reply is what is kept of a master's answer to a ping or a sign-in.
type reply struct {
	cmd    string
	remark string // a bare string or an error, in place of an answer
	load   []byte // the signed part of a sign-in's answer
	sig    []byte
	// unsigned is the verdict of protocol 1.
	unsigned verdict
}

// verdict is the signed part of a sign-in's answer. The encrypted session keys in it are skipped.
type verdict struct {
	ret         wire.Value
	nonce       string
	pubKey      string
	pubSig      *string
	publishPort int
	hasSession  bool
}

func readReply(r *wire.Reader) (out reply) {
	whole := r.Either(maxRemark, func(key string) {
		switch key {
		case "cmd":
			out.cmd = r.Text(maxRemark)
		case "error":
			out.remark = r.Text(maxRemark)
		case "sig":
			out.sig = []byte(r.Text(maxReply))
		case "load":
			out.load = []byte(r.Either(maxReply, func(key string) { out.readUnsigned(r, key) }).Text)
		default:
			out.unsigned.read(r, key)
		}
	})
	if whole.Kind == wire.Text {
		out.remark = whole.Text
	}
	return out
}

func (out *reply) readUnsigned(r *wire.Reader, key string) {
	switch key {
	case "ret":
		if out.unsigned.read(r, key); out.unsigned.ret.Text != "full" {
			out.remark += out.unsigned.ret.Text
		}
	case "cluster_retry":
		out.remark += "its cluster is not ready"
	}
}

func parseReply(b []byte) (reply, error) {
	r := wire.FromBytes(b)
	out := readReply(r)
	if r.Err() != nil {
		return out, wire.ErrMalformed
	}
	return out, nil
}

func parseVerdict(load []byte) (v verdict, ok bool) {
	r := wire.FromBytes(load)
	ok = r.Map(func(key string) { v.read(r, key) })
	return v, ok
}

func (v *verdict) read(r *wire.Reader, key string) {
	switch key {
	case "ret":
		v.ret = r.Value(maxRemark)
	case "nonce":
		v.nonce = r.Text(maxRemark)
	case "pub_key":
		v.pubKey = r.Text(maxReply)
	case "pub_sig":
		v.pubSig = new(r.Text(maxReply))
	case "session":
		v.hasSession = true
	case "publish_port":
		v.publishPort = port(r.Value(maxRemark))
	}
}

func (v verdict) given() bool {
	return v.pubKey != "" || v.ret.Kind == wire.Bool || v.ret.Text == "full"
}

// port also takes digits in a string: Salt passes on a quoted publish_port as it is.
func port(v wire.Value) int {
	if n, err := strconv.Atoi(v.Text); err == nil {
		v.Number = float64(n)
	}
	if v.Number < 1 || v.Number > 65535 {
		return 0
	}
	return int(v.Number)
}
