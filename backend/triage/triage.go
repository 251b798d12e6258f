// Package triage goes from the minions that a master misses to the cause on each one's own host.
package triage

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"slices"
	"sync"

	"saltlink/backend/link"
	"saltlink/backend/masterview"
	"saltlink/internal/list"
)

// atOnce bounds the hosts that are looked at side by side. Each is a run of ssh.
const atOnce = 128

// ErrNoAddress is why a minion's host cannot be tried.
var ErrNoAddress = errors.New("the master knows no address of it, and no roster names it")

// Site is some masters, and the way to the hosts of their minions. It is safe for concurrent use.
type Site struct {
	Masters masterview.Source
	// Reach opens the host of an accepted minion. It must not wait.
	Reach func(masterview.Minion) (link.Host, error)

	mu      sync.Mutex
	minions map[string]*minion
	pings   pinger
}

// Minion gives the minion on its own host, which is first contacted when it is asked something.
// After an action it is pinged from its masters.
func (s *Site) Minion(seen masterview.Minion) link.Minion {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.minions == nil {
		s.minions = map[string]*minion{}
	}
	if s.minions[seen.ID] == nil {
		m := &minion{site: s, seen: seen}
		m.host, m.err = s.Reach(seen)
		s.minions[seen.ID] = m
	}
	return s.minions[seen.ID]
}

// Close waits for running actions, and ends every connection.
func (s *Site) Close() {
	s.mu.Lock()
	var closing sync.WaitGroup
	for _, m := range s.minions {
		if m.host != nil {
			closing.Go(func() { _ = m.host.Close() })
		}
	}
	s.mu.Unlock()
	closing.Wait()
	s.Masters.Close()
}

// Report is why the minions that did not answer did not.
type Report struct {
	// View is what the masters know, after the ping.
	View masterview.View
	// Minions has the check of each that did not answer, in the order of Groups.
	Minions []link.Snapshot
	Groups  []Group
}

// Run pings the target, and checks each minion that does not answer. Those with no socket do not wait for the ping.
func (s *Site) Run(ctx context.Context, target string) (Report, error) {
	before, err := s.Masters.Ask(ctx, masterview.Question{Target: target})
	if err != nil {
		return Report{}, err
	}
	var checks sync.Map
	turns := make(chan struct{}, atOnce)
	check := func(seen masterview.Minion) func() link.Snapshot {
		once, _ := checks.LoadOrStore(seen.ID, sync.OnceValue(func() link.Snapshot {
			turns <- struct{}{}
			defer func() { <-turns }()
			return look(ctx, s.Minion(seen))
		}))
		return once.(func() link.Snapshot)
	}
	var early sync.WaitGroup
	defer early.Wait()
	for _, seen := range before.Minions {
		if seen.Connected == link.No {
			early.Go(func() { check(seen)() })
		}
	}
	var checked masterview.View
	var checking sync.WaitGroup
	checking.Go(func() { checked, _ = s.Masters.Ask(ctx, masterview.Question{Target: target, Check: true}) })
	after, err := s.Masters.Ask(ctx, masterview.Question{Target: target, Ping: true})
	if checking.Wait(); err != nil {
		return Report{}, err
	}
	after.Masters = checked.Masters
	missing := list.Where(after.Minions, func(m masterview.Minion) bool { return m.Connected != link.Yes })
	checkedMinions := list.MapAtOnce(atOnce, missing, func(m masterview.Minion) link.Snapshot {
		return heldAgainst(check(m)(), m, after)
	})
	report := Report{View: after, Groups: GroupByCause(checkedMinions), Minions: []link.Snapshot{}}
	for _, group := range report.Groups {
		report.Minions = append(report.Minions, group.Minions...)
	}
	return report, nil
}

// look rehearses the authentication only where a plain check names no cause, since that costs each master some work.
func look(ctx context.Context, m link.Minion) link.Snapshot {
	snapshot := m.Check(ctx, link.Quick)
	if code := CauseOf(snapshot); code == "" || code == link.CodeNotConnected {
		return m.Check(ctx, link.Deep)
	}
	return snapshot
}

// heldAgainst keeps a minion that finds no fault with its link to these masters from reading as well.
func heldAgainst(snapshot link.Snapshot, seen masterview.Minion, view masterview.View) link.Snapshot {
	if snapshot.Status.Rank() > link.StatusWarning.Rank() || !isOn(snapshot, view) || seen.Answers != link.No {
		return snapshot
	}
	snapshot.Status = link.StatusUnknown
	snapshot.Summary = "The minion did not answer the master's ping, and its own host shows no cause."
	snapshot.Findings = slices.Insert(slices.Clone(snapshot.Findings), 0, link.Finding{
		Code: link.CodeCannotTell, Severity: link.Info, Summary: snapshot.Summary,
		Evidence: []string{"On the master: " + seen.Why + "."},
		Remedy:   "It may be slow, or have come back meanwhile. See `saltlink master check`, and try again.",
	})
	return snapshot
}

// isOn tells whether the minion is attached to one of the view's masters, as far as addresses show it.
func isOn(snapshot link.Snapshot, view masterview.View) bool {
	return slices.ContainsFunc(snapshot.AttachedTo, func(name string) bool {
		m, _ := snapshot.Master(name)
		address, _ := netip.ParseAddr(m.Address)
		return slices.ContainsFunc(view.Masters, func(h masterview.Health) bool {
			return slices.Contains(h.Addresses, address)
		})
	})
}

// Group is the minions with one cause.
type Group struct {
	// Code is empty for those that are well, on another master.
	Code    link.Code
	Minions []link.Snapshot
}

// CauseOf is the code of what keeps the minion from taking jobs, or of why that is not known. It may be empty.
func CauseOf(snapshot link.Snapshot) link.Code {
	if snapshot.Status.Rank() <= link.StatusWarning.Rank() || len(snapshot.Findings) == 0 {
		return ""
	}
	return snapshot.Findings[0].Code
}

// GroupByCause puts the largest group first, and those that are well last.
func GroupByCause(snapshots []link.Snapshot) (groups []Group) {
	for _, snapshot := range snapshots {
		code := CauseOf(snapshot)
		index := slices.IndexFunc(groups, func(g Group) bool { return g.Code == code })
		if index < 0 {
			index, groups = len(groups), append(groups, Group{Code: code})
		}
		groups[index].Minions = append(groups[index].Minions, snapshot)
	}
	size := func(g Group) int { return min(len(g.Code), 1) * len(g.Minions) }
	slices.SortFunc(groups, func(a, b Group) int { return cmp.Or(size(b)-size(a), cmp.Compare(a.Code, b.Code)) })
	return groups
}
