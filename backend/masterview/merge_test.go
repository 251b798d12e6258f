package masterview

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"strings"
	"testing"

	"saltlink/backend/link"
	"saltlink/internal/list"
)

// standIn is a master with those facts and that key pair.
type standIn struct {
	facts
	finger string
	err    error
}

func (standIn) Close() {}

func (s standIn) Ask(_ context.Context, q Question) (View, error) {
	s.addresses = maps.Clone(s.addresses)
	for id, address := range q.Addresses {
		s.addresses[id] = []netip.Addr{address}
	}
	view := judge(s.facts)
	view.Masters = []Health{{Status: link.StatusOK, KeyFinger: s.finger}}
	return view, s.err
}

func TestSeveralMastersAsOne(t *testing.T) {
	first := standIn{facts: scene([]int{1, 2, 3}, socket(1, 1))}
	second := standIn{facts: scene([]int{1, 2, 3}, socket(2, 1))}
	for name, c := range map[string]struct {
		first, second  standIn
		minions, found string
	}{
		"only a minion on none is absent": {first, second, "c absent[] a connected[m1] b connected[m2]", "|"},
		"it has sent its new master no grains yet": {first, standIn{facts: scene([]int{0, 0, 0}, socket(2, 1))},
			"c absent[] a connected[m1] b connected[m2]", "|"},
		"it may be on the master that cannot be seen": {first, standIn{err: errors.New("no route")},
			"b unknown[] c unknown[] a connected[m1]", "|host-unreachable"},
		"a key that one master lacks": {first, standIn{facts: scene([]int{1, 2}, socket(2, 1))},
			"c absent[] a connected[m1] b connected[m2]", "|key-pending"},
		"two key pairs": {standIn{facts: first.facts, finger: "aa"}, standIn{facts: second.facts, finger: "bb"},
			"c absent[] a connected[m1] b connected[m2]", "master-key-mismatch|master-key-mismatch"},
	} {
		view, err := Several{{"m1", c.first}, {"m2", c.second}}.Ask(t.Context(), Question{})
		minions := strings.Join(list.Map(view.Minions, func(m Minion) string {
			state, _ := m.State()
			return fmt.Sprint(m.ID, " ", state, m.Masters())
		}), " ")
		minions = strings.ReplaceAll(minions, " [", "[")
		found := strings.Join(list.Map(view.Masters, codesOf), "|")
		if err != nil || minions != c.minions || found != c.found {
			t.Errorf("%s: %s; %s; %v", name, minions, found, err)
		}
	}
}
