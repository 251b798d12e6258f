package observe

import (
	"net/netip"
	"testing"
	"time"

	"saltlink/backend/attach"
	"saltlink/backend/link"
	"saltlink/probes/sockets"
)

func TestNoRoundTripWhileTheDaemonMayBeConnecting(t *testing.T) {
	port := netip.MustParseAddrPort("192.0.2.11:4506")
	made := sockets.Socket{PID: 7, Remote: port, State: sockets.Established}
	dialing, unanswered := made, made
	dialing.State, unanswered.Health = sockets.SynSent, &sockets.Health{NoData: true}
	others := dialing
	others.PID = 8
	young, old := &sockets.Health{LastSent: time.Second}, &sockets.Health{LastSent: time.Minute}
	type table = []sockets.Socket
	for _, c := range []struct {
		name       string
		subscriber *sockets.Health
		seenFor    time.Duration
		requests   table
		plain, tls bool
	}{
		{"an old link", old, 0, table{made}, false, false},
		{"a young link", young, time.Minute, table{made}, false, true},
		{"no age, just seen", nil, 0, table{made}, false, true},
		{"no age, seen for long", nil, time.Minute, table{made}, false, false},
		{"no request socket", old, 0, nil, true, true},
		{"dialing beside an old socket", old, 0, table{made, dialing}, true, true},
		{"another program dials", old, 0, table{made, others}, false, false},
		{"the master has sent nothing", old, 0, table{unanswered}, false, true},
	} {
		l := attach.Link{Socket: sockets.Socket{PID: 7, Health: c.subscriber}, Request: port}
		l.SignedIn = c.requests != nil
		for tls, want := range map[bool]bool{false: c.plain, true: c.tls} {
			var seen link.Observation
			seen.Sockets.Sockets, seen.Config.Link.TLS = c.requests, tls
			if got := connecting(seen, l, c.seenFor); got != want {
				t.Errorf("%s, TLS %t: got %t", c.name, tls, got)
			}
		}
	}
}
