package action

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"saltlink/backend/link"
	"saltlink/backend/link/linktest"
	"saltlink/probes/install"
)

func TestAMinionWithAnOldSessionKeyConnectsAgain(t *testing.T) {
	const no, unsure = link.No, link.Unsure
	for name, c := range map[string]struct {
		version install.Version
		request link.Request
		arrange func(*simulation)
		signIns []link.Answer
		starts  []int
		outcome link.Outcome
	}{
		"a new key":          {"3006.9", failback, nil, nil, []int{1}, link.Succeeded},
		"the first master":   {"3007.16", failback, nil, []link.Answer{no}, []int{1, 1}, link.Succeeded},
		"another master":     {"3006.9", failover, nil, []link.Answer{no}, []int{3, 1, 2, 3}, link.Succeeded},
		"never a new key":    {"3006.9", failback, nil, []link.Answer{no, no, no}, []int{1, 1, 1}, link.Unverified},
		"no safe way":        {"3007.16", failover, trouble("dead", 1), []link.Answer{no}, []int{3}, link.Unverified},
		"not known, first":   {"3006.9", failback, nil, []link.Answer{unsure, unsure}, []int{1, 1}, link.Succeeded},
		"not known, another": {"3006.9", failover, nil, []link.Answer{unsure}, []int{3}, link.Succeeded},
		"a sound release":    {"3008.4", failback, nil, []link.Answer{no}, []int{1}, link.Succeeded},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := simulate(linktest.Failover + "transport: tcp\n")
			s.Salt = install.Salt{Version: c.version}
			s.try([]int{2, 3, 1})
			if s.starts, s.signIns = nil, c.signIns; c.arrange != nil {
				c.arrange(s)
			}
			engine := s.engine(t.TempDir())
			result := engine.Apply(t.Context(), engine.Plan(t.Context(), c.request), reckless, nil)
			if result.Outcome != c.outcome || !slices.Equal(s.starts, c.starts) {
				t.Errorf("%s: connected to %v: %+v", name, s.starts, result)
			}
		})
	}
}

func TestALaterHopDoubtsTheMasterThatTheFirstOneLeft(t *testing.T) {
	s := simulate(linktest.Failover)
	trouble("pending", 1)(s)
	rehearsed := newSituation(s.Look(t.Context(), link.Named))
	way := []hop{{after: rotation{on: 1}}, {after: rotation{on: 2}}}
	if doubts := rehearsed.doubtsAlong(0, way[:1]); len(doubts) != 0 {
		t.Errorf("the minion cannot land on the master that it leaves: %q", doubts)
	}
	if doubts := rehearsed.doubtsAlong(0, way); len(doubts) != 1 || !strings.Contains(doubts[0], "m1") {
		t.Errorf("in an order that is not certain, the second hop may lead back to m1: %q", doubts)
	}
}
