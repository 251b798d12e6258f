package masterview

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"saltlink/backend/fleet"
	"saltlink/backend/link"
	"saltlink/internal/list"
)

// Named is a master on another host, under the name that the operator gave it.
type Named struct {
	Host string
	Source
}

// Several is the masters of one site, asked side by side and shown as one.
type Several []Named

// Ask never fails: a master that cannot be asked has a health that says why.
func (s Several) Ask(ctx context.Context, q Question) (View, error) {
	views := list.MapAtOnce(len(s), s, func(m Named) View { return m.view(ctx, q) })
	if len(views) == 1 {
		return views[0], nil
	}
	for i, m := range s {
		if q.Addresses = lacking(views, i); len(q.Addresses) > 0 && !q.Ping {
			views[i] = m.view(ctx, q)
		}
	}
	return merge(views), nil
}

func (m Named) view(ctx context.Context, q Question) View {
	view, err := m.Ask(ctx, q)
	if err != nil {
		return Unreachable(m.Host, err)
	}
	if len(view.Masters) == 0 {
		view.Masters = []Health{{Status: link.StatusUnknown, Summary: "Waiting for the first answers."}}
	}
	view.Masters[0].Host = m.Host
	return view
}

// lacking gives the addresses with which a master may explain its sockets. A minion that has just failed over
// has sent it no grains yet.
func lacking(views []View, index int) map[string]netip.Addr {
	own, addresses := views[index], map[string]netip.Addr{}
	if own.Unexplained == nil || *own.Unexplained == 0 {
		return nil
	}
	unplaced := map[string]bool{}
	for _, m := range own.Minions {
		unplaced[m.ID] = m.LastAddress == nil
	}
	for _, other := range views {
		for _, m := range other.Minions {
			if unplaced[m.ID] && m.LastAddress != nil {
				addresses[m.ID] = *m.LastAddress
			}
		}
	}
	return addresses
}

// Close closes each.
func (s Several) Close() {
	list.MapAtOnce(len(s), s, func(m Named) bool { m.Close(); return true })
}

func merge(views []View) View {
	all := View{At: views[0].At, Running: link.No, Pinged: true, Minions: []Minion{}, Notes: []string{}}
	rows := map[string][]Minion{}
	for i, v := range views {
		name := v.Masters[0].Name()
		all.Masters = append(all.Masters, v.Masters[0])
		all.Masters[i].Findings = slices.Concat(v.Masters[0].Findings, breaksFailover(views, i))
		if len(all.Masters[i].Findings) > 0 {
			all.Masters[i] = all.Masters[i].judged()
		}
		if v.Running != link.No && all.Running != link.Yes {
			all.Running = v.Running
		}
		all.Pinged, all.Listened = all.Pinged && v.Pinged, max(all.Listened, v.Listened)
		all.Pending, all.Denied = union(all.Pending, v.Pending), union(all.Denied, v.Denied)
		all.Rejected, all.Dead = union(all.Rejected, v.Rejected), append(all.Dead, v.Dead...)
		all.Notes = append(all.Notes, list.Map(v.Notes, func(note string) string { return name + ": " + note })...)
		for _, m := range v.Minions {
			if m.Why = name + ": " + m.Why; m.Connected == link.Yes {
				m.On = &[]string{name}
			}
			rows[m.ID] = append(rows[m.ID], m)
		}
	}
	unseen := list.Where(views, func(v View) bool { return v.Minions == nil })
	for _, id := range slices.Sorted(maps.Keys(rows)) {
		all.Minions = append(all.Minions, mergeMinion(rows[id], unseen))
	}
	slices.SortStableFunc(all.Minions, func(a, b Minion) int { return rank(b) - rank(a) })
	return all
}

func union(a, b []string) []string {
	return link.List(slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b)))))
}

// mergeMinion takes the row of a master that has the minion, else of one that may.
func mergeMinion(rows []Minion, unseen []View) Minion {
	order := []link.Answer{link.No, link.Unsure, link.Yes}
	m := slices.MaxFunc(rows, func(a, b Minion) int {
		return slices.Index(order, a.Connected) - slices.Index(order, b.Connected)
	})
	m.On = nil
	for _, row := range rows {
		if m.LastAddress = cmp.Or(m.LastAddress, row.LastAddress); row.On != nil {
			m.On = new(append(m.Masters(), *row.On...))
		}
		if row.Flapping == link.Yes {
			m.Flapping, m.Starts, m.PerMinute = link.Yes, row.Starts, row.PerMinute
		}
	}
	if m.Connected != link.No {
		m.Drained = nil
		return m
	}
	m.Why = strings.Join(list.Map(rows, func(row Minion) string { return row.Why }), "; ")
	if len(unseen) > 0 {
		m.Connected, m.Why = link.Unsure, m.Why+"; "+unseen[0].Masters[0].Name()+" cannot be seen"
	} else {
		m.Drained = nil // It is on none of the masters that it could have gone to.
	}
	return m
}

// breaksFailover finds what would strand a minion that comes to the master from another.
func breaksFailover(views []View, index int) (findings []link.Finding) {
	own, health := views[index], views[index].Masters[0]
	accepted := setOf(list.Map(own.Minions, func(m Minion) string { return m.ID }))
	var absent, others []string
	for _, other := range views {
		theirs := other.Masters[0]
		missing := list.Where(other.Minions, func(m Minion) bool { return own.Minions != nil && !accepted[m.ID] })
		absent = union(absent, list.Map(missing, func(m Minion) string { return m.ID }))
		if theirs.KeyFinger != health.KeyFinger && theirs.KeyFinger != "" && health.KeyFinger != "" {
			others = append(others, theirs.Name())
		}
	}
	if len(absent) > 0 {
		findings = append(findings, link.Finding{
			Code: link.CodeKeyPending, Severity: link.Warning,
			Summary: fmt.Sprintf("%s has not accepted %s that another master has: %s. A failover to it would leave "+
				"them with no master.", health.Name(), link.Count(len(absent), "key", "keys"), fleet.Some(absent)),
			Evidence: []string{"Accepted elsewhere, and not here: " + fleet.Some(absent) + "."},
			Remedy:   "Copy those files from the other master's pki_dir/minions. If they are old, delete them there.",
		})
	}
	if len(others) > 0 {
		findings = append(findings, link.Finding{
			Code: link.CodeMasterKeyMismatch, Severity: link.Warning,
			Summary: fmt.Sprintf("%s has another key pair than %s, so no minion can fail over between them.",
				health.Name(), link.Join(others)),
			Evidence: []string{"Its master.pub has the fingerprint " + health.KeyFinger + "."},
			Remedy: "Give the master that has no minions the master.pem and master.pub of the other. " +
				"Minions that have used the old pair must forget it.",
		})
	}
	return findings
}
