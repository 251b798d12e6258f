package observe

import (
	"context"
	"io"
	"net"
	"testing"

	"github.com/vmihailenco/msgpack/v5"

	"saltlink/backend/history"
	"saltlink/backend/link"
	"saltlink/probes/master"
)

// answersUpTo is a tcp master that answers the pings whose padding is no longer than limit.
func answersUpTo(t *testing.T, limit int) *net.TCPAddr {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				var request struct {
					Body struct {
						Load map[string]string `msgpack:"load"`
					} `msgpack:"body"`
				}
				if msgpack.NewDecoder(conn).Decode(&request) == nil && len(request.Body.Load["padding"]) <= limit {
					_ = msgpack.NewEncoder(conn).Encode(map[string]any{"head": nil, "body": request.Body.Load})
				}
				_, _ = io.Copy(io.Discard, conn)
			}()
		}
	}()
	return listener.Addr().(*net.TCPAddr)
}

func TestOnlyAMasterThatAnswersSmallPingsLosesLargeOnes(t *testing.T) {
	for name, c := range map[string]struct {
		limit               int
		answered, overtaken bool
	}{"healthy": {1 << 20, true, false}, "small ones only": {1400, false, true}, "overloaded": {-1, false, false}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var seen link.Observation
			seen.Config.Link.Transport = "tcp"
			o := New(Place{}, history.Open(history.Options{StateDir: t.TempDir()}))
			ctx, cancel := context.WithTimeout(t.Context(), 2*answerTimeout)
			defer cancel()
			o.pingLarge(ctx, seen, "m1", answersUpTo(t, c.limit).AddrPort())
			if got := o.facts().PathTo("m1"); got.Large.Probe.Answered != c.answered || got.Overtaken != c.overtaken {
				t.Errorf("got %+v", got)
			}
		})
	}
}

func TestAFrozenMasterIsNeverTakenForAStalledPublisher(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	defer s.watch(brisk)()
	publisher := func(seen link.Observation) *master.Result { return seen.PathTo(s.masters[0].Name).Publisher.Probe }
	s.await("the publisher answers", func(seen link.Observation) bool { return answered(publisher(seen)) })
	s.masters[0].Freeze()
	seen := s.await("it no longer does", func(seen link.Observation) bool { return silent(publisher(seen)) })
	if got := publisher(seen).Failure; got != master.NotProbed {
		t.Errorf("got %s", got)
	}
}
