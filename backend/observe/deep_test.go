package observe

import (
	"context"
	"io"
	"net"
	"net/netip"
	"testing"

	"saltlink/backend/attach"
	"saltlink/backend/link"
	"saltlink/probes/sockets"
)

func TestOnlyAFewLostPacketsExcuseALateRoundTrip(t *testing.T) {
	l := attach.Link{Socket: sockets.Socket{PID: 7}, Request: netip.MustParseAddrPort("192.0.2.11:4506")}
	type healths = []sockets.Health
	table := func(all healths) (table sockets.Table) {
		for i := range all {
			table.Sockets = append(table.Sockets, sockets.Socket{
				PID: 7, State: sockets.Established, Remote: l.Request, Health: &all[i],
				Local: netip.AddrPortFrom(netip.MustParseAddr("192.0.2.101"), uint16(40000+i)),
			})
		}
		return table
	}
	for _, c := range []struct {
		name          string
		before, after healths
		want          bool
	}{
		{"no loss", healths{{}}, healths{{SendQueue: 239}}, false},
		{"losses long ago", healths{{Retransmits: 9}}, healths{{Retransmits: 9}}, false},
		{"a loss meanwhile", healths{{Retransmits: 9}}, healths{{Retransmits: 10}}, true},
		{"a loss on a new connection", healths{{}}, healths{{}, {Retransmits: 1}}, true},
		{"still waiting to resend", healths{{Retransmits: 1}}, healths{{Retransmits: 1, SendQueue: 239}}, true},
		{"dropped", nil, healths{{Retransmits: 1}, {Retransmits: 3, Unanswered: 3, SendQueue: 239}}, false},
	} {
		if got := delayedByLoss(table(c.before), table(c.after), l); got != c.want {
			t.Errorf("%s: got %t", c.name, got)
		}
	}
	readdressed := table(healths{{Retransmits: 1, SendQueue: 239}})
	readdressed.Addresses = []netip.Addr{netip.MustParseAddr("192.0.2.102")}
	if delayedByLoss(sockets.Table{}, readdressed, l) {
		t.Error("a socket from an address that is gone counts as a lost packet")
	}
}

func TestAuthenticationIsTestedAgainWhenTheFirstTryIsLost(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	seen := s.Look(t.Context(), link.Named)
	m := seen.Masters[0]
	m.RequestPort = losesTheFirst(t, netip.AddrPortFrom(m.Addresses[0], uint16(m.RequestPort)))
	s.update(func(seen *link.Observation) { seen.Masters[0] = m })
	ctx, cancel := context.WithTimeout(t.Context(), 2*answerTimeout)
	defer cancel()
	s.rehearse(ctx, seen, m, "")
	if got := s.facts().Masters[0].Rehearsal; got == nil || !got.Probe.Answered {
		t.Errorf("got %+v", got)
	}
}

// losesTheFirst returns a port that passes every connection on to the master, except the first.
func losesTheFirst(t *testing.T, master netip.AddrPort) int {
	listener, err := net.Listen("tcp", netip.AddrPortFrom(master.Addr(), 0).String())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		lost, err := listener.Accept()
		if err != nil {
			return
		}
		defer lost.Close()
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			if onward, err := net.Dial("tcp", master.String()); err == nil {
				go func() { _, _ = io.Copy(onward, conn); _ = onward.Close() }()
				go func() { _, _ = io.Copy(conn, onward); _ = conn.Close() }()
			}
		}
	}()
	return listener.Addr().(*net.TCPAddr).Port
}
