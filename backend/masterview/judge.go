package masterview

import (
	"maps"
	"net/netip"
	"slices"
	"time"

	"saltlink/backend/link"
	"saltlink/probes/bus"
	"saltlink/probes/config"
	"saltlink/probes/known"
	"saltlink/probes/sockets"
)

// deadAfter is how many retransmits or probes in a row a peer must leave unanswered.
// A stopped process still acknowledges.
const deadAfter = 3

type facts struct {
	at         time.Time
	config     config.MasterConfig
	keys       known.Keys
	keysErr    error
	addresses  map[string][]netip.Addr
	service    sockets.Service
	serviceErr error
	bus        bus.Answer
	starts     map[string][]time.Time
	listened   time.Duration
	// answered are known to be connected, and pinged tells that all the others were asked too.
	answered map[string]bool
	pinged   bool
	drained  map[string]Drained
}

func judge(f facts) View {
	v := View{
		At: f.at, ConfigDir: f.config.Dir, Interface: f.config.Interface, PublishPort: f.config.PublishPort,
		RequestPort: f.config.RetPort, Transport: f.config.Transport,
		Running: f.running(), Listened: link.Millis(f.listened), Pinged: f.pinged,
		Pending: f.keys.Pending, Rejected: f.keys.Rejected, Denied: f.keys.Denied,
	}
	claims := f.claims()
	minions, spare := f.place(claims)
	f.locate(minions, claims)
	slices.SortStableFunc(minions, func(a, b Minion) int { return rank(b) - rank(a) })
	if f.keysErr == nil || len(minions) > 0 {
		v.Minions = minions
	}
	if v.Running == link.Yes {
		v.Unexplained = &spare
		if sockets.CanDestroy {
			v.Dead = []Socket{}
		}
	}
	for _, s := range f.service.Sockets {
		if dead(s) {
			v.Dead = append(v.Dead, f.describe(s, claims))
		}
	}
	v.Notes = f.notes(v)
	return v
}

// locate adds where each minion was last seen, and where a drain has sent one that is absent.
func (f facts) locate(minions []Minion, claims map[netip.Addr][]string) {
	led := map[netip.Addr]bool{}
	for _, s := range f.service.Sockets {
		led[s.Remote.Addr()] = true
	}
	for i := range minions {
		m := &minions[i]
		if m.LastAddress = m.Address; m.Address == nil || m.Address.IsLoopback() {
			m.LastAddress = f.lastAddress(m.ID, claims, led)
		}
		if drained, was := f.drained[m.ID]; was && m.Connected == link.No && f.at.Sub(drained.At) < drainLife {
			m.Drained = &drained
			m.Why = "a drain sent it to " + drained.To + ", " + link.Span(f.at.Sub(drained.At).Round(time.Second)) +
				" ago"
		}
	}
}

func (f facts) subscribes(s sockets.Served) bool {
	return f.publishes(s) && s.State == sockets.Established && !dead(s)
}

func rank(m Minion) int {
	_, status := m.State()
	return status.Rank()
}

func dead(s sockets.Served) bool { return s.Health != nil && s.Health.Unanswered >= deadAfter }

func (f facts) publishes(s sockets.Served) bool { return int(s.Local.Port()) == f.config.PublishPort }

// running is unsure for a master whose bus is up and whose port is not to be seen, as in a container.
func (f facts) running() link.Answer {
	listens := slices.Contains(f.service.Listening, uint16(f.config.PublishPort))
	if f.serviceErr != nil || !listens && f.bus.Answered {
		return link.Unsure
	}
	return link.AnswerOf(listens)
}

// ids lists the accepted minions, and any others that answered: their keys may lie in a store that is not read here.
func (f facts) ids() []string {
	ids := slices.AppendSeq(slices.Clone(f.keys.Accepted), maps.Keys(f.answered))
	slices.Sort(ids)
	return slices.Compact(ids)
}

// claims maps each address to the minions that last reported it.
// One whose addresses are all this host's may come over loopback too.
func (f facts) claims() map[netip.Addr][]string {
	claims, own := map[netip.Addr][]string{}, setOf(f.service.Addresses)
	for _, id := range f.keys.Accepted {
		addresses := f.addresses[id]
		if len(addresses) > 0 && !slices.ContainsFunc(addresses, func(a netip.Addr) bool { return !own[a] }) {
			addresses = append(slices.Clip(addresses), netip.IPv6Loopback(), netip.AddrFrom4([4]byte{127, 0, 0, 1}))
		}
		for _, address := range addresses {
			claims[address] = append(claims[address], id)
		}
	}
	return claims
}

func (f facts) describe(s sockets.Served, claims map[netip.Addr][]string) Socket {
	role := "request"
	if f.publishes(s) {
		role = "publish"
	}
	return Socket{
		Local: s.Local, Remote: s.Remote, Role: role, Minions: link.List(claims[s.Remote.Addr()]),
		SendQueue: s.Health.SendQueue, Unanswered: s.Health.Unanswered, Heard: heard(s),
	}
}

func heard(s sockets.Served) link.Millis {
	if s.Health == nil {
		return 0
	}
	return link.Millis(max(s.Heard, time.Millisecond))
}
