package masterview

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"saltlink/backend/flap"
	"saltlink/backend/link"
	"saltlink/probes/bus"
	"saltlink/probes/config"
	"saltlink/probes/sockets"
)

func at(last int) netip.Addr { return netip.AddrFrom4([4]byte{192, 0, 2, byte(last)}) }

// socket is a publish socket, last heard a minute ago.
func socket(last int, port uint16, changes ...func(*sockets.Served)) sockets.Served {
	s := sockets.Served{Heard: time.Minute, Socket: sockets.Socket{
		Local: netip.AddrPortFrom(at(250), 4505), Remote: netip.AddrPortFrom(at(last), port),
		State: sockets.Established, Health: &sockets.Health{},
	}}
	for _, change := range changes {
		change(&s)
	}
	return s
}

func unanswered(s *sockets.Served) { s.Health.Unanswered, s.Health.SendQueue = 5, 300 }
func unread(s *sockets.Served)     { s.Health.SendQueue = 300 }
func request(s *sockets.Served)    { s.Local = netip.AddrPortFrom(at(250), 4506) }
func justHeard(s *sockets.Served)  { s.Heard = 0 }

// scene has the minions a, b, c... at the addresses given, where 0 is none on file.
func scene(addresses []int, all ...sockets.Served) facts {
	f := facts{
		at: time.Now(), config: config.MasterConfig{PublishPort: 4505, RetPort: 4506}, bus: bus.Answer{Answered: true},
		addresses: map[string][]netip.Addr{},
		service:   sockets.Service{Listening: []uint16{4505}, Sockets: all, Addresses: []netip.Addr{at(250)}},
	}
	for i, last := range addresses {
		id := string(rune('a' + i))
		if f.keys.Accepted = append(f.keys.Accepted, id); last != 0 {
			f.addresses[id] = []netip.Addr{at(last)}
		}
	}
	return f
}

func (f facts) with(change func(*facts)) facts {
	change(&f)
	return f
}

func (f facts) pingedWith(ids ...string) facts {
	f.answered, f.pinged = setOf(ids), true
	return f
}

func TestWhoIsConnected(t *testing.T) {
	loopback := func(s *sockets.Served) { s.Remote = netip.MustParseAddrPort("127.0.0.1:1") }
	drained := func(f *facts) { f.drained = map[string]Drained{"a": {To: "m2", At: f.at.Add(-time.Minute)}} }
	old := func(s *sockets.Served) { s.Health.LastData = time.Hour }
	for name, c := range map[string]struct {
		facts facts
		// want has a sign for each minion: + connected, - not, ? unknown.
		want string
	}{
		"by address":                        {scene([]int{1, 2, 0}, socket(1, 1)), "+--"},
		"a request socket is no connection": {scene([]int{1}, socket(1, 1, request)), "-"},
		"a closing socket is no connection": {
			scene([]int{1}, socket(1, 1, func(s *sockets.Served) { s.State = "CLOSE_WAIT" })), "-",
		},
		"NAT":                               {scene([]int{1, 2, 3}, socket(1, 1), socket(9, 1)), "+??"},
		"NAT, settled by a ping":            {scene([]int{1, 2}, socket(9, 1)).pingedWith("b"), "-+"},
		"NAT, with a socket still to spare": {scene([]int{1, 2}, socket(9, 1), socket(9, 2)).pingedWith("b"), "?+"},
		"a gateway that is a minion":        {scene([]int{1, 2}, socket(1, 1), socket(1, 2)), "+?"},
		"one host, all there":               {scene([]int{1, 1}, socket(1, 1), socket(1, 2)), "++"},
		"one host, one missing":             {scene([]int{1, 1}, socket(1, 1)), "??"},
		"one host, settled by a ping":       {scene([]int{1, 1}, socket(1, 1)).pingedWith("b"), "-+"},
		"on the master's own host":          {scene([]int{250, 2}, socket(0, 0, loopback)), "+-"},
		"a dead socket":                     {scene([]int{1}, socket(1, 1, unanswered)), "-"},
		"a changed address":                 {scene([]int{1}, socket(1, 1, unanswered), socket(9, 1)), "?"},
		"silent for longer than keepalive": {
			scene([]int{1}, socket(1, 1, func(s *sockets.Served) { s.Heard = time.Hour })), "?",
		},
		"a stopped minion":                  {scene([]int{1}, socket(1, 1, unread)).pingedWith(), "?"},
		"a socket that a drain left behind": {scene([]int{1}, socket(1, 1, old)).with(drained), "-"},
		"back since the drain":              {scene([]int{1}, socket(1, 1, old), socket(1, 2)).with(drained), "+"},
		"drained, and it answers":           {scene([]int{1}, socket(1, 1, old)).with(drained).pingedWith("a"), "+"},
		"sockets cannot be read": {
			scene([]int{1}).with(func(f *facts) { f.serviceErr = errors.New("no") }), "?",
		},
		"a master in a container": {scene([]int{1}).with(func(f *facts) { f.service.Listening = nil }), "?"},
		"keys in another store":   {scene(nil, socket(1, 1)).pingedWith("a"), "+"},
	} {
		minions, got := judge(c.facts).Minions, ""
		slices.SortFunc(minions, func(a, b Minion) int { return strings.Compare(a.ID, b.ID) })
		for _, m := range minions {
			if got += m.Connected.Word("+", "-", "?"); m.Why == "" {
				t.Errorf("%s: %s has no evidence", name, m.ID)
			}
		}
		if got != c.want {
			t.Errorf("%s: %s, want %s: %+v", name, got, c.want, minions)
		}
	}
}

func TestWhatCannotBeReadIsNull(t *testing.T) {
	text, _ := json.Marshal(judge(facts{keysErr: errors.New("denied"), serviceErr: errors.New("no table")}))
	for _, field := range []string{
		"running", "minions", "pending", "dead_sockets", "unexplained_sockets", "listened_ms",
	} {
		if !strings.Contains(string(text), fmt.Sprintf("%q:null", field)) {
			t.Errorf("%s is not null: %s", field, text)
		}
	}
}

func TestFlappingTakesThreeStartsAndCalmTakesTime(t *testing.T) {
	var s starts
	begin := time.Now()
	s.note(bus.Event{Kind: bus.Subscribed, At: begin})
	for i, id := range []string{"b", "a", "b", "a", "b"} {
		s.note(bus.Event{Kind: bus.Start, ID: id, At: begin.Add(time.Duration(i) * time.Second)})
	}
	after := func(d time.Duration) (text string) {
		f := scene([]int{1, 2})
		f.starts, f.listened = s.count(begin.Add(d))
		for _, m := range judge(f).Minions {
			text += fmt.Sprintf("%s %s %s;", m.ID, m.Flapping.Word("yes", "no", "?"), m.Rate())
		}
		return text
	}
	got := after(30*time.Second) + after(4*time.Minute+5*time.Second) + after(flap.Window) + after(time.Hour)
	if got != "b yes 6.0;a ? 4.0;b yes 0.7;a no 0.5;b yes 0.2;a no 0.1;a no -;b no -;" {
		t.Error(got)
	}
	s.note(bus.Event{Kind: bus.Unsubscribed})
	if m := judge(scene([]int{1}).
		with(func(f *facts) { f.starts, f.listened = s.count(begin) })).Minions[0]; m.Starts != nil ||
		m.Flapping != link.Unsure {
		t.Errorf("without the bus: %+v", m)
	}
}
