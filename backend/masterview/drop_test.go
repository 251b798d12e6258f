package masterview

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"saltlink/backend/link"
	"saltlink/probes/sockets"
)

// plansOf takes every socket with something queued to have been waiting since the trial began.
func plansOf(f facts) []Dropping {
	waiting := slices.DeleteFunc(slices.Clone(f.service.Sockets), func(s sockets.Served) bool {
		return s.Health.SendQueue == 0
	})
	return f.droppings(waiting, f.at.Add(-10*time.Second))
}

func TestWhichSocketsAreDropped(t *testing.T) {
	gone, idle := socket(1, 1, unanswered), socket(1, 2, request)
	for name, c := range map[string]struct {
		facts facts
		want  string
	}{
		"a minion that answers from elsewhere": {scene([]int{1, 2}, gone, idle).pingedWith("a"), "1 2"},
		"a minion that may be cut off":         {scene([]int{1, 2}, gone, idle).pingedWith("b"), "1 2 cut-off"},
		"nobody's address, and all answer":     {scene([]int{2}, gone).pingedWith("a"), "1"},
		"nobody's address, and one is silent":  {scene([]int{2, 3}, gone).pingedWith("a"), "1 cut-off"},
		"NAT keeps its idle sockets": {
			scene([]int{1, 2}, gone, idle, socket(1, 3, justHeard)).pingedWith("a"), "1 cut-off",
		},
		"a publish socket that was not tried": {scene([]int{1}, gone, idle, socket(1, 3)).pingedWith("a"), "1"},
		"keys that cannot be listed": {
			scene(nil, gone).with(func(f *facts) { f.keysErr = errors.New("no") }), "1 cut-off",
		},
		"a lossy link":     {scene([]int{1}, socket(1, 1, unanswered, justHeard), idle), ""},
		"a stopped minion": {scene([]int{1}, socket(1, 1, unread), idle), ""},
		"only idle":        {scene([]int{1}, socket(1, 1), idle), ""},
	} {
		var words []any
		for _, d := range plansOf(c.facts) {
			for _, s := range d.doomed {
				words = append(words, s.Remote.Port())
			}
			for _, risk := range d.Risks {
				words = append(words, risk.Name)
			}
		}
		if got := fmt.Sprint(words); got != "["+c.want+"]" {
			t.Errorf("%s: %s, want %s", name, got, c.want)
		}
	}
	if late := scene([]int{1}, gone); late.droppings([]sockets.Served{socket(1, 9)}, late.at) != nil {
		t.Error("a socket that was not watched from the start is in the plan")
	}
}

func TestADropLooksAgainAndVerifies(t *testing.T) {
	gone, idle := socket(1, 1, unanswered), socket(1, 2, request)
	yes := link.Consent{Confirmed: true, Accept: []link.RiskName{RiskCutOff}}
	for name, c := range map[string]struct {
		now     []sockets.Served
		consent link.Consent
		sticks  bool
		err     error
		outcome link.Outcome
		left    int
	}{
		"as planned": {
			now: []sockets.Served{gone, idle, socket(2, 1)}, consent: yes, outcome: link.Succeeded, left: 1,
		},
		"gone by themselves": {consent: yes, outcome: link.Succeeded},
		"--yes accepts no risk": {
			now: []sockets.Served{gone, idle}, consent: link.Consent{Confirmed: true}, outcome: link.Refused, left: 2,
		},
		"it answers again": {
			now: []sockets.Served{socket(1, 1, justHeard), idle}, consent: yes, outcome: link.Refused, left: 2,
		},
		"it has a new socket": {
			now: []sockets.Served{gone, idle, socket(1, 3, justHeard)}, consent: yes, outcome: link.Refused, left: 3,
		},
		"no rights": {
			now: []sockets.Served{gone, idle}, consent: yes, sticks: true, err: errors.New("needs root"),
			outcome: link.Refused, left: 2,
		},
		"the kernel keeps them": {
			now: []sockets.Served{gone, idle}, consent: yes, sticks: true, outcome: link.Failed, left: 2,
		},
	} {
		f := scene([]int{1}, gone, idle)
		m := &Master{config: f.config}
		m.serving = func(context.Context) (sockets.Service, error) {
			return sockets.Service{Sockets: slices.Clone(c.now)}, nil
		}
		m.destroy = func(_ context.Context, s sockets.Served) error {
			if !c.sticks {
				c.now = slices.DeleteFunc(c.now, s.Same)
			}
			return c.err
		}
		result := m.ApplyDrop(t.Context(), plansOf(f)[0], c.consent)
		if result.Outcome != c.outcome || len(c.now) != c.left {
			t.Errorf("%s: %d left: %+v", name, len(c.now), result)
		}
	}
}
