package action

import (
	"testing"
	"time"

	"saltlink/backend/link"
	"saltlink/backend/link/linktest"
)

func TestAJumpOfTheClockMakesNoOldRehearsalFresh(t *testing.T) {
	for _, jump := range linktest.Jumps {
		s := simulate(linktest.Failover)
		engine := s.engine(t.TempDir())
		plan := engine.Plan(t.Context(), failover)
		engine.rehearsed.At = linktest.Jumped(engine.rehearsed.At.Add(-rehearsalFresh), -jump)
		s.Masters = linktest.New("3008.4", linktest.Failover).Masters
		trouble("pending", 2)(s)
		if result := engine.Apply(t.Context(), plan, reckless, nil); result.Outcome != link.Refused || s.on != 1 {
			t.Errorf("a jump of %v: %+v", jump, result)
		}
	}
}

// The minion left m1 and passed over m2, which it will now try first.
// The jump has moved its start, and not that switch.
func TestAJumpOfTheClockHidesNoSwitchThatSetTheOrder(t *testing.T) {
	for _, jump := range append(linktest.Jumps, 0) {
		s := simulate(linktest.Failover)
		s.on, s.order = 3, []int{2, 3, 1}
		trouble("pending", 2)(s)
		s.Attach(3).Process.Daemon.Started = s.At.Add(-10 * time.Minute)
		s.Recent = link.Recent{Log: "minion", Events: []link.Event{
			{
				At: s.At.Add(-5*time.Minute - jump), Kind: link.EventFailover, From: linktest.Name(1),
				To: linktest.Name(3),
			},
		}}
		engine := s.engine(t.TempDir())
		result := engine.Apply(t.Context(), engine.Plan(t.Context(), failover), confirmed, nil)
		if result.Outcome != link.Refused || s.on != 3 {
			t.Fatalf("a jump of %v: %+v", jump, result)
		}
	}
}
