package sockets

import (
	"context"
	"net"
	"os"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// idlePair is a connection on loopback that has been idle for long enough to need a probe.
type idlePair struct {
	t *testing.T
	Socket
	far int
}

func newIdlePair(t *testing.T, on, count int) idlePair {
	t.Parallel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	near, nearErr := net.Dial("tcp", listener.Addr().String())
	far, farErr := listener.Accept()
	if nearErr != nil || farErr != nil {
		t.Fatal(nearErr, farErr)
	}
	t.Cleanup(func() { _, _ = near.Close(), far.Close() })
	p := idlePair{t: t, Socket: find(t, new(Reader).Read(t.Context(), Query{PID: os.Getpid()}), near)}
	raw, _ := far.(*net.TCPConn).SyscallConn()
	_ = raw.Control(func(fd uintptr) { p.far = int(fd) })
	p.set(p.far, unix.SOL_SOCKET, unix.SO_KEEPALIVE, 0)
	p.set(p.Descriptor, unix.SOL_SOCKET, unix.SO_KEEPALIVE, on)
	p.set(p.Descriptor, unix.IPPROTO_TCP, unix.TCP_KEEPIDLE, 300)
	p.set(p.Descriptor, unix.IPPROTO_TCP, unix.TCP_KEEPCNT, count)
	for tick := time.Tick(20 * time.Millisecond); p.state().silence() < leastIdle+100*time.Millisecond; {
		<-tick
	}
	t.Cleanup(func() {
		now := p.state()
		if now.on != on || now.idle != 300 || now.count != count || now.State != unix.BPF_TCP_ESTABLISHED {
			t.Errorf("the socket was left changed: %+v", now)
		}
	})
	return p
}

func (p idlePair) set(fd, level, option, value int) {
	if err := unix.SetsockoptInt(fd, level, option, value); err != nil {
		p.t.Fatal(err)
	}
}

func (p idlePair) state() socketState {
	state, err := stateOf(p.Descriptor)
	if err != nil {
		p.t.Fatal(err)
	}
	return state
}

// drop makes the far end discard all that arrives, or with false take it again.
func (p idlePair) drop(all bool) {
	p.set(p.far, unix.IPPROTO_IP, unix.IP_MINTTL, map[bool]int{true: 255}[all])
}

func (p idlePair) prove(reachable func(context.Context) bool) Proof {
	ctx, cancel := context.WithTimeout(p.t.Context(), time.Minute)
	defer cancel()
	return Prove(ctx, p.Socket, reachable)
}

func always(context.Context) bool { return true }

func TestALiveSocketAnswersWithKeepaliveOnOrOff(t *testing.T) {
	for on, name := range []string{"off", "on"} {
		t.Run(name, func(t *testing.T) {
			p, start := newIdlePair(t, on, 9), time.Now()
			if proof := p.prove(always); proof != (Proof{}) || p.state().silence() > time.Since(start) {
				t.Errorf("got %+v, and silence for %v", proof, p.state().silence())
			}
		})
	}
}

func TestALostProbeIsNoDroppedLink(t *testing.T) {
	p := newIdlePair(t, 1, 9)
	p.drop(true)
	if proof := p.prove(func(context.Context) bool { p.drop(false); return true }); proof != (Proof{}) {
		t.Errorf("got %+v", proof)
	}
}

func TestNoNumberOfProofsEndsADroppedConnection(t *testing.T) {
	for name, c := range map[string]struct{ count, most int }{"default": {9, Unheard}, "low count": {3, 2}} {
		t.Run(name, func(t *testing.T) {
			p := newIdlePair(t, 1, c.count)
			p.drop(true)
			for range 2 {
				var proofs sync.WaitGroup
				for range 6 {
					proofs.Go(func() {
						if proof := p.prove(always); !proof.Silent {
							t.Errorf("got %+v", proof)
						}
					})
				}
				proofs.Wait()
			}
			if probes := int(p.state().Probes); probes != c.most {
				t.Errorf("%d probes are unanswered, want %d", probes, c.most)
			}
		})
	}
}

func TestNoProbeIsAddedWhileTheHostCannotBeReached(t *testing.T) {
	p, tries := newIdlePair(t, 1, 9), 0
	p.drop(true)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	proof := Prove(ctx, p.Socket, func(context.Context) bool {
		if tries++; tries == 2 {
			cancel()
		}
		return false
	})
	if proof.Silent || p.state().Probes != 1 {
		t.Errorf("got %+v after %d probes", proof, p.state().Probes)
	}
}

func TestWhatMustNotBeProbed(t *testing.T) {
	p := newIdlePair(t, 1, 1)
	other := p.Socket
	other.Descriptor = p.far
	for _, socket := range []Socket{p.Socket, other} {
		if proof := Prove(t.Context(), socket, always); proof.Problem == "" || p.state().silence() < leastIdle {
			t.Errorf("got %+v", proof)
		}
	}
}
