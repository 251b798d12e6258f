package masterview

import (
	"context"
	"errors"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"

	"saltlink/backend/internal/wait"
	"saltlink/backend/link"
	"saltlink/internal/list"
	"saltlink/probes/saltcmd"
	"saltlink/probes/sockets"
)

// Source is a master, on this host or on another.
type Source interface {
	// Ask returns the view, with the master's health. With an error there is no view.
	Ask(ctx context.Context, q Question) (View, error)
	Close()
}

// PingFailed begins the note of a view whose ping could not be published.
const PingFailed = "The ping failed: "

// Question says what a view must rest on. The zero value waits for nothing, and may lack the health at first.
type Question struct {
	// Check waits for a fresh verdict on the master. With Ping, that also searches for clones.
	Check bool `json:"check,omitempty"`
	// Ping publishes test.ping first: to Only, or else to the whole Target.
	Ping bool     `json:"ping,omitempty"`
	Only []string `json:"only,omitempty"`
	// Target, where set, leaves out the minions that do not match it.
	Target string `json:"target,omitempty"`
	// Addresses are those that other masters have on file. The master keeps them for minions of which it has none.
	Addresses map[string]netip.Addr `json:"addresses,omitempty"`
}

// Ask answers on this host.
func (m *Master) Ask(ctx context.Context, q Question) (View, error) {
	wanted, err := m.matching(ctx, q)
	if err != nil {
		return View{}, err
	}
	m.mu.Lock()
	maps.Copy(m.told, q.Addresses)
	m.mu.Unlock()
	var health *Health
	if q.Check {
		health = new(m.Check(ctx, q.Ping))
	} else {
		health = m.LatestHealth()
	}
	f := m.gather(ctx)
	var unpinged error
	if q.Ping && !q.Check && f.running() != link.No {
		f, unpinged = m.gatherAfterPing(ctx, q, wanted)
	}
	view := judge(f)
	if wanted != nil {
		view.Minions = list.Where(view.Minions, func(minion Minion) bool { return wanted[minion.ID] })
	}
	if unpinged != nil {
		view.Notes = append(view.Notes, PingFailed+unpinged.Error()+".")
	}
	if health != nil {
		view.Masters = []Health{*health}
	}
	return link.Scrub(view), nil
}

// matching is nil for every minion.
func (m *Master) matching(ctx context.Context, q Question) (map[string]bool, error) {
	if q.Only != nil {
		return setOf(q.Only), nil
	}
	if q.Target == "" || q.Target == saltcmd.All.String() {
		return nil, nil
	}
	target, err := saltcmd.ParseTarget(q.Target)
	if err != nil {
		return nil, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.matched[q.Target] == nil {
		ids, err := m.salt.Match(ctx, target)
		if err != nil {
			return nil, err
		}
		m.matched[q.Target] = setOf(ids)
	}
	return m.matched[q.Target], nil
}

func (m *Master) gatherAfterPing(ctx context.Context, q Question, wanted map[string]bool) (facts, error) {
	if wanted == nil {
		err := m.Ping(ctx)
		return m.gather(ctx), err
	}
	target := saltcmd.All.Among(q.Only)
	if q.Only == nil {
		target, _ = saltcmd.ParseTarget(q.Target) // It has matched.
	}
	answered, err := m.salt.Ping(ctx, target, pingLimit)
	f := m.gather(ctx)
	if err == nil {
		f.answered, f.pinged = answered, true
		// The last ping of all must not go on saying that these did not answer.
		m.mu.Lock()
		defer m.mu.Unlock()
		all := map[string]bool{}
		maps.Copy(all, m.answered)
		maps.Copy(all, answered)
		m.answered = all
	}
	return f, err
}

// addresses lists those at which other hosts reach the master.
func (m *Master) addresses(service sockets.Service) []netip.Addr {
	if len(m.bound) > 0 {
		return m.bound
	}
	return list.Where(service.Addresses, netip.Addr.IsGlobalUnicast)
}

// lastAddress picks where to look for a minion that has no live socket: where a socket of its own last led, else the
// address on file that is nearest to the master's. One that others report too, as a container bridge's, comes last.
func (f facts) lastAddress(id string, claims map[netip.Addr][]string, led map[netip.Addr]bool) *netip.Addr {
	if len(f.addresses[id]) == 0 {
		return nil
	}
	rank := func(address netip.Addr) []int {
		near := 0
		for _, own := range f.service.Addresses {
			for own.IsGlobalUnicast() && near < address.BitLen() && netip.PrefixFrom(own, near+1).Contains(address) {
				near++
			}
		}
		return []int{-len(claims[address]), map[bool]int{true: 1}[led[address]], -address.BitLen(), near}
	}
	return new(slices.MaxFunc(f.addresses[id], func(a, b netip.Addr) int { return slices.Compare(rank(a), rank(b)) }))
}

// Listen lets start events gather for a while, or until ctx ends, and then gives the view.
// The ping, if any, comes last, so that its answers are fresh.
func Listen(ctx context.Context, source Source, span time.Duration, ping bool) (View, error) {
	began := time.Now()
	view, err := source.Ask(ctx, Question{Check: true})
	if err != nil || view.Running == link.No {
		return view, err
	}
	switch {
	case !ping:
		wait.For(ctx, span-time.Since(began))
	case wait.For(ctx, span-settleTime-time.Since(began)):
		if err := Ping(ctx, source); err != nil && ctx.Err() == nil {
			return view, err
		}
		wait.For(ctx, settleTime)
	}
	return source.Ask(context.WithoutCancel(ctx), Question{})
}

// Ping publishes test.ping to every minion, for the views that follow. It fails only if no master could.
func Ping(ctx context.Context, source Source) error {
	view, err := source.Ask(ctx, Question{Ping: true})
	failed := list.Where(view.Notes, func(note string) bool { return strings.Contains(note, PingFailed) })
	if len(failed) >= max(1, len(view.Masters)) {
		return errors.New(failed[0])
	}
	return err
}
