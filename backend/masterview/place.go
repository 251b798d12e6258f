package masterview

import (
	"maps"
	"net/netip"
	"slices"
	"time"

	"saltlink/backend/link"
	"saltlink/internal/list"
	"saltlink/probes/sockets"
)

// quietLimit is twice the idle time of Salt's keepalive, so a live peer would have been heard from.
const quietLimit = 10 * time.Minute

// placing shares a master's publish sockets out among its minions. A socket carries no id, so this goes by address.
type placing struct {
	facts
	claims  map[netip.Addr][]string
	minions map[string]*Minion
	// free holds the live sockets that no minion has taken yet, the longest unheard first.
	free map[netip.Addr][]sockets.Served
}

func (f facts) place(claims map[netip.Addr][]string) (minions []Minion, spare int) {
	p := placing{f, claims, map[string]*Minion{}, map[netip.Addr][]sockets.Served{}}
	ids := f.ids()
	minions = make([]Minion, len(ids))
	for i, id := range ids {
		m := &minions[i]
		m.ID, p.minions[id] = id, m
		m.countStarts(f.starts[id], f.listened)
		if f.answered[id] || f.pinged {
			m.Answers = link.AnswerOf(f.answered[id])
		}
	}
	byQuiet := slices.SortedStableFunc(slices.Values(f.service.Sockets), func(a, b sockets.Served) int {
		return int((b.Heard - a.Heard).Milliseconds())
	})
	for _, s := range byQuiet {
		if f.subscribes(s) {
			p.free[s.Remote.Addr()] = append(p.free[s.Remote.Addr()], s)
		}
	}
	addresses := slices.SortedFunc(maps.Keys(p.free), netip.Addr.Compare)
	for _, address := range addresses {
		p.matchAnswered(address)
	}
	for _, address := range addresses {
		spare += p.matchOthers(address)
	}
	for _, m := range minions {
		if m.Answers == link.Yes && m.Address == nil {
			spare--
		}
	}
	spare = max(0, spare)
	p.conclude(spare)
	return minions, spare
}

// matchAnswered gives each minion that answered the liveliest socket at its address.
func (p placing) matchAnswered(address netip.Addr) {
	for _, id := range p.claims[address] {
		if m, free := p.minions[id], p.free[address]; m.Answers == link.Yes && m.Address == nil && len(free) > 0 {
			m.Address, m.Heard = &address, heard(free[len(free)-1])
			p.free[address] = free[:len(free)-1]
		}
	}
}

// matchOthers judges the remaining claimants of an address,
// and returns how many of its sockets they cannot account for.
func (p placing) matchOthers(address netip.Addr) int {
	free := p.free[address]
	wanting := list.Where(p.claims[address], func(id string) bool {
		return p.minions[id].Answers != link.Yes && p.minions[id].Connected != link.Yes
	})
	if len(free) == 0 {
		return 0
	}
	spare := max(0, len(free)-len(wanting))
	if len(wanting) == 1 && p.leftBehind(wanting[0], free) {
		return spare
	}
	for _, id := range wanting {
		m := p.minions[id]
		// Which socket is whose is not known, so each gets the worst of those that they need.
		quietest := free[spare]
		m.Address, m.Heard = &address, heard(quietest)
		switch {
		case len(wanting) > len(free):
			m.Why = link.Count(len(wanting), "minion shares", "minions share") + " this address and " +
				link.Count(len(free), "socket", "sockets")
		case m.Answers == link.No:
			m.Why = "a socket from its address is up, and it did not answer"
		case quietest.Heard > quietLimit:
			m.Why = "a socket from its address is open, and long silent"
		default:
			m.Connected, m.Why = link.Yes, "a socket from its address"
		}
	}
	return spare
}

// leftBehind tells that the sockets are older than a drain of the minion. A job that still runs there keeps the old
// one open, and so does 3006.9 over tcp. A minion sends data when it subscribes.
func (p placing) leftBehind(id string, all []sockets.Served) bool {
	drained, was := p.drained[id]
	return was && !slices.ContainsFunc(all, func(s sockets.Served) bool {
		return s.Health == nil || s.Health.LastData < p.at.Sub(drained.At)
	})
}

// conclude judges the minions that answered, and those with no socket at their own addresses.
func (p placing) conclude(spare int) {
	deaf := map[string]bool{}
	for _, s := range p.service.Sockets {
		if dead(s) && p.publishes(s) {
			maps.Copy(deaf, setOf(p.claims[s.Remote.Addr()]))
		}
	}
	running := p.running()
	for id, m := range p.minions {
		lack := "no socket from its address"
		switch {
		case deaf[id]:
			lack = "its address no longer answers"
		case len(p.addresses[id]) == 0:
			lack = "its address is not on file"
		}
		switch {
		case m.Answers == link.Yes:
			m.Connected, m.Why = link.Yes, "it answered a job"
		case running == link.Unsure:
			m.Why = "the master's sockets cannot be seen"
		case m.Why != "":
		case spare > 0:
			m.Why = lack + "; an unexplained socket may be its own"
		case len(p.addresses[id]) == 0:
			m.Connected, m.Why = link.No, "no socket is left for it"
		default:
			m.Connected, m.Why = link.No, lack
		}
	}
}
