package attach

import (
	"net/netip"
	"strings"
	"testing"
	"time"

	"saltlink/backend/link/linktest"
	"saltlink/probes/sockets"
)

const leaky = linktest.Failover + "transport: tcp\n"

func leak(s *linktest.Scene, first, second time.Duration) {
	s.Attach(1, 2)
	s.Sockets.Sockets[0].Health = &sockets.Health{LastSent: first}
	s.Sockets.Sockets[2].Health = &sockets.Health{LastSent: second}
}

func TestWhichMaster(t *testing.T) {
	const daemon, unknown, byPort = linktest.PID, "?", "master: ['m1.example.com:4506', 'm1.example.com:4516']\n" +
		"master_type: failover\n"
	m1, m2, moved := linktest.Address(1), linktest.Address(2), netip.MustParseAddr("192.0.2.99")
	for _, c := range []struct {
		name, config string
		arrange      func(*linktest.Scene)
		want         string
	}{
		{"the daemon's socket", linktest.Failover, func(s *linktest.Scene) { s.Attach(2) }, "m2.example.com"},
		{"every connection", linktest.ActiveActive, func(s *linktest.Scene) { s.Attach(1, 2) },
			"m1.example.com m2.example.com"},
		{"not another process's", linktest.Failover, func(s *linktest.Scene) { s.Hold(99, m1, 4505) }, ""},
		{"not a request socket", linktest.Failover, func(s *linktest.Scene) { s.Hold(daemon, m1, 4506) }, ""},
		{"not a log handler's", linktest.Failover, func(s *linktest.Scene) { s.Hold(daemon, moved, 514) }, ""},
		{"before the request socket is back", linktest.Failover, func(s *linktest.Scene) { s.Hold(daemon, m2, 4505) },
			"m2.example.com"},
		{"not one reopened to a returned master", linktest.Failover,
			func(s *linktest.Scene) { s.Attach(2).Hold(daemon, m1, 4505) }, "m2.example.com"},
		{"two that fit equally", linktest.Failover,
			func(s *linktest.Scene) { s.Hold(daemon, m1, 4505); s.Hold(daemon, m2, 4505) }, unknown},
		{"the younger of two full sets over tcp", leaky, func(s *linktest.Scene) { leak(s, time.Minute, time.Second) },
			"m2.example.com"},
		{"in either order", leaky, func(s *linktest.Scene) { leak(s, time.Second, time.Minute) }, "m1.example.com"},
		{"or the one that appeared later", leaky, func(s *linktest.Scene) {
			before := s.Attach(1).Sockets
			s.Hold(daemon, m2, 4505)
			s.Hold(daemon, m2, 4506)
			s.Sockets.Follow(before)
		}, "m2.example.com"},
		{"unless nothing tells their age", leaky, func(s *linktest.Scene) { s.Attach(1, 2) }, unknown},
		{"another publish port", linktest.Failover,
			func(s *linktest.Scene) { s.Publish(2, 14505); s.Attach(2).Shallow() }, "m2.example.com"},
		{"one address, by port", byPort, func(s *linktest.Scene) {
			s.Move(2, m1)
			s.Publish(2, 4515)
			s.Attach(2).Shallow()
		}, "m1.example.com:4516"},
		{"a name that has moved", linktest.Failover, func(s *linktest.Scene) { s.Attach(2).Move(2, moved) },
			"m2.example.com"},
		{"a name that was edited out", linktest.Single,
			func(s *linktest.Scene) { s.Attach(1).Move(1, moved); s.Edit() }, "192.0.2.11"},
		{"while the lookup is out", linktest.Single,
			func(s *linktest.Scene) { s.Attach(1); s.Master(1).Resolved, s.Master(1).Addresses = false, nil }, unknown},
		{"without rights", linktest.Single, func(s *linktest.Scene) { s.Attach(1).Sockets.Denied = true }, unknown},
		{"no daemon", linktest.Single, (*linktest.Scene).Stop, ""},
	} {
		s := linktest.New("3008.4", c.config)
		c.arrange(s)
		attachment, names := Of(s.Observation), []string{}
		for _, l := range attachment.Links {
			names = append(names, l.Name)
		}
		if !attachment.Known {
			names = append(names, unknown)
		}
		if got := strings.Join(names, " "); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}
