package master

import (
	"context"
	"io"
	"net"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// zmtpHello is a ZMTP 3.0 greeting for the NULL mechanism, and zmtpReady the handshake of a ROUTER.
var zmtpHello = "\xff\x00\x00\x00\x00\x00\x00\x00\x00\x7f\x03\x00NULL" + strings.Repeat("\x00", 48)

const zmtpReady = "\x04\x1c\x05READY\x0bSocket-Type\x00\x00\x00\x06ROUTER"

func TestHealthyMasterAnswers(t *testing.T) {
	for _, transport := range transports {
		var asked atomic.Int32
		target := mockMaster(t, transport, func(r request) any { asked.Add(1); return pong(r) })
		greeted := Probe(within(t, patience), target, Greeting)
		if !greeted.Answered || asked.Load() != 0 || greeted.Depth != Greeting {
			t.Errorf("%s: %+v after %d requests", transport, greeted, asked.Load())
		}
		target.Host, target.Source = "localhost", "127.0.0.1"
		if r := Probe(within(t, patience), target, Ping); !r.Answered || r.Address != "127.0.0.1" ||
			min(r.LookupTime, r.ConnectTime, r.PingTime) == 0 {
			t.Errorf("%s: %+v", transport, r)
		}
	}
}

func TestSilence(t *testing.T) {
	for transport, want := range map[Transport]Failure{ZeroMQ: NoGreeting, TCP: NoAnswer, WS: NoGreeting} {
		frozen := serve(t, says(""))
		frozen.Transport = transport
		timesOut(t, frozen, want)
		timesOut(t, mockMaster(t, transport, func(request) any { return nil }), NoAnswer)
	}
}

func TestGreetingTellsAFrozenMasterAndAnotherProgram(t *testing.T) {
	frozen, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer frozen.Close()
	ssh := serve(t, says("SSH-2.0-OpenSSH\r\n"))
	for _, ssh.Transport = range transports {
		if r := Probe(within(t, 300*time.Millisecond), targetOf(frozen.Addr(), ssh.Transport), Greeting); r.Answered {
			t.Errorf("frozen, over %s: %+v", ssh.Transport, r)
		}
		if r := Probe(within(t, patience), ssh, Greeting); r.Failure != NotSalt {
			t.Errorf("ssh, over %s: %+v", ssh.Transport, r)
		}
	}
}

func TestLateGreetingCountsWhileTheKnockHangs(t *testing.T) {
	var connections atomic.Int32
	knocked := make(chan struct{})
	target := serve(t, func(c net.Conn) {
		if connections.Add(1) == 2 {
			close(knocked)
			says("")(c)
		}
		<-knocked
		serveZeroMQ(c, pong)
	})
	if r := Probe(within(t, patience), target, Ping); !r.Answered {
		t.Errorf("%+v", r)
	}
}

func TestDrippingPeerCannotOutlastTheDeadline(t *testing.T) {
	for transport, start := range map[Transport]string{
		ZeroMQ: zmtpHello + zmtpReady + "\x02\x00\x00\x00\x00\x00\x00\xf0\x00", TCP: "\x82\xa4body\xc5\xf0\x00",
		WS: "HTTP/1.1 101 OK\r\nX: ",
	} {
		target := serve(t, func(c net.Conn) {
			tick := time.Tick(5 * time.Millisecond)
			for _, err := io.WriteString(c, start); err == nil; _, err = io.WriteString(c, "a") {
				<-tick
			}
		})
		target.Transport = transport
		timesOut(t, target, map[Transport]Failure{ZeroMQ: NoAnswer, TCP: NoAnswer, WS: NoGreeting}[transport])
	}
}

func TestWhatIsNotSalt(t *testing.T) {
	for name, c := range map[string]struct {
		over []Transport
		peer func(net.Conn)
		want Failure
	}{
		"ssh": {transports, says("SSH-2.0-OpenSSH\r\n"), NotSalt},
		"http": {
			transports, says("HTTP/1.1 302 Found\r\nLocation: http://127.0.0.1:1/\r\nContent-Length: 0\r\n\r\n"),
			NotSalt,
		},
		"tls":            {transports, says("\x15\x03\x03\x00\x02\x02\x46"), TLS},
		"echo":           {[]Transport{TCP}, func(c net.Conn) { _, _ = io.Copy(c, c) }, NotSalt},
		"hang-up":        {[]Transport{ZeroMQ, WS}, func(net.Conn) {}, NoGreeting},
		"huge handshake": {[]Transport{ZeroMQ}, says(zmtpHello + "\x06\x7f\xff\xff\xff\xff\xff\xff\xff"), NotSalt},
		"huge frame": {
			[]Transport{ZeroMQ}, says(zmtpHello + zmtpReady + "\x02\xff\xff\xff\xff\xff\xff\xff\xff"), NotSalt,
		},
		"endless frames": {
			[]Transport{ZeroMQ}, says(zmtpHello + zmtpReady + strings.Repeat("\x01\x00", maxReply)), NotSalt,
		},
		"bad metadata": {[]Transport{ZeroMQ}, says(zmtpHello + "\x04\x08\x05READY\xffa"), NotSalt},
		"publisher": {
			[]Transport{ZeroMQ}, says(zmtpHello + "\x04\x19\x05READY\x0bSocket-Type\x00\x00\x00\x03PUB"), NotSalt,
		},
		"huge body": {[]Transport{TCP}, says("\x82\xa4body\xc6\xff\xff\xff\xff"), NotSalt},
	} {
		target := serve(t, c.peer)
		for _, target.Transport = range c.over {
			if r := Probe(within(t, patience), target, Ping); r.Failure != c.want {
				t.Errorf("%s over %s: %+v", name, target.Transport, r)
			}
		}
	}
	huge := mockMaster(t, WS, func(request) any { return strings.Repeat("a", 2*maxReply) })
	if r := Probe(within(t, patience), huge, Ping); r.Failure != NotSalt {
		t.Errorf("huge ws message: %+v", r)
	}
}

func TestOtherTransportIsNamed(t *testing.T) {
	for _, pair := range [][2]Transport{{ZeroMQ, TCP}, {ZeroMQ, WS}, {TCP, ZeroMQ}, {WS, ZeroMQ}, {WS, TCP}} {
		target := mockMaster(t, pair[1], pong)
		target.Transport = pair[0]
		if r := Probe(within(t, patience), target, Ping); r.Failure != OtherTransport || r.Speaks != pair[1] {
			t.Errorf("%v: %+v", pair, r)
		}
	}
}

func TestFailuresBeforeAnyTalk(t *testing.T) {
	closed, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	open := mockMaster(t, TCP, pong)
	_ = closed.Close()
	for _, c := range []struct {
		target Target
		want   Failure
	}{
		{targetOf(closed.Addr(), TCP), Refused},
		{Target{Host: "not a name"}, NoSuchName},
		{Target{Host: "[::1]", Port: open.Port, IPv6: new(false)}, NoSuchName},
		{Target{Host: open.Host, Port: open.Port, Source: "::1"}, NoRoute},
		{Target{Host: open.Host, Port: open.Port, Transport: "raet"}, NotProbed},
		{Target{Host: open.Host, Port: 70000}, NotProbed},
		{Target{Host: "not a name", Address: open.Host, Port: open.Port, Transport: TCP, IPv6: new(true)}, ""},
	} {
		if r := Probe(within(t, patience), c.target, Ping); r.Failure != c.want {
			t.Errorf("%+v: %+v", c.target, r)
		}
	}
}

func TestHangingResolver(t *testing.T) {
	original := resolver
	t.Cleanup(func() { resolver = original })
	resolver = &net.Resolver{PreferGo: true, Dial: func(ctx context.Context, _, _ string) (net.Conn, error) {
		<-ctx.Done()
		return nil, ctx.Err()
	}}
	timesOut(t, Target{Host: "m1.example.com"}, LookupTimeout)
}

func TestCancelledProbeIsUnknown(t *testing.T) {
	for _, transport := range transports {
		ctx, cancel := context.WithCancel(t.Context())
		r := Probe(ctx, mockMaster(t, transport, func(request) any { cancel(); return nil }), Ping)
		if cancel(); r.Failure != NotProbed {
			t.Errorf("%s: %+v", transport, r)
		}
	}
}

func TestManyProbesLeakNoDescriptor(t *testing.T) {
	targets := []Target{
		serve(t, says("HTTP/1.1 200 OK\r\n\r\n")), mockMaster(t, ZeroMQ, pong), mockMaster(t, TCP, pong),
		mockMaster(t, WS, pong),
	}
	open := func() int { entries, _ := os.ReadDir("/dev/fd"); return len(entries) }
	before, probes := open(), 10000
	if testing.Short() {
		probes = 400
	}
	for i := range probes {
		if r := Probe(t.Context(), targets[i%4], Ping); r.Answered != (i%4 > 0) {
			t.Fatalf("probe %d: %+v", i, r)
		}
	}
	for tick, end := time.Tick(time.Millisecond), time.Now().Add(patience); open() > before; <-tick {
		if time.Now().After(end) {
			t.Fatalf("%d descriptors, from %d", open(), before)
		}
	}
}

func FuzzPeer(f *testing.F) {
	f.Add([]byte(zmtpHello + zmtpReady + "\x01\x00\x00\x0a\x81\xa3cmd\xa4ping"))
	f.Add([]byte("\x82\xa4head\x80\xa4body\x81\xa4load\x81\xa3ret\xacbad enc algo"))
	f.Add(pack(map[string]any{
		"pub_key": "-----BEGIN PUBLIC KEY-----\nAA==\n-----END PUBLIC KEY-----", "publish_port": 1e99,
	}))
	var sent atomic.Pointer[[]byte]
	target := serve(f, func(c net.Conn) {
		_, _ = c.Write(*sent.Load())
		_ = c.(*net.TCPConn).CloseWrite()
		_, _ = io.Copy(io.Discard, c)
	})
	f.Fuzz(func(t *testing.T, data []byte) {
		sent.Store(&data)
		for _, target.Transport = range []Transport{ZeroMQ, TCP} {
			if r := Probe(within(t, patience), target, Ping); r.Answered == (r.Failure != "") {
				t.Errorf("%+v", r)
			}
		}
		v, _ := parseVerdict(data)
		key, err := parseKey(v.pubKey)
		if v.publishPort < 0 || v.publishPort > 65535 || (err == nil) != (key.finger("") != "") {
			t.Errorf("%+v, %v", v, err)
		}
	})
}

func TestALargePingIsLargerThanAJumboFrame(t *testing.T) {
	for _, transport := range transports {
		target := mockMaster(t, transport, func(r request) any {
			if len(pack(r.Load)) <= 9000 {
				return "too small"
			}
			return pong(r)
		})
		if got := Probe(within(t, patience), target, LargePing); !got.Answered {
			t.Errorf("%s: %+v", transport, got)
		}
	}
}

func TestAPublisherIsSentNothing(t *testing.T) {
	sent := make(chan int64, 1)
	target := serve(t, func(c net.Conn) {
		_, _ = c.Write([]byte{zmtpStart})
		n, _ := io.Copy(io.Discard, c)
		sent <- n
	})
	if got := Probe(within(t, patience), target, Publisher); !got.Answered || <-sent != 0 {
		t.Errorf("got %+v", got)
	}
}
