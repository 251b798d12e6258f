package observe

import (
	"net/netip"
	"testing"

	"saltlink/backend/attach"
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
}
