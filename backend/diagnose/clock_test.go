package diagnose

import (
	"testing"
	"time"

	"saltlink/backend/link"
	"saltlink/backend/link/linktest"
)

// The daemon's start is worked out from its age, so a saltlink that starts after the jump sees it moved,
// and one that was watching does not.
func afterEachJump(t *testing.T, before, after func(*linktest.Scene), want func(link.Snapshot) bool) {
	t.Helper()
	for _, jump := range linktest.Jumps {
		for _, watching := range []bool{false, true} {
			s := linktest.New("3008.4", linktest.Failover).Attach(1)
			s.At = s.At.Round(0)
			before(s)
			if s.At = s.At.Add(jump); !watching {
				s.Process.Daemon.Started = s.Process.Daemon.Started.Add(jump)
			}
			after(s)
			if got := Diagnose(s.Observation); !want(got) {
				t.Errorf("a jump of %v, watching %t: %s, %d switches: %s",
					jump, watching, got.Status, got.Switches, got.Summary)
			}
		}
	}
}

func unchanged(*linktest.Scene) {}

func TestAJumpOfTheClockRevivesNoOldTrouble(t *testing.T) {
	afterEachJump(t, func(s *linktest.Scene) {
		s.Flap(9, 31*time.Second, 70*time.Minute, "")
		s.Recent.Events = append(s.Recent.Events, link.Event{At: s.At.Add(-70 * time.Minute), Kind: link.EventFailover})
	}, unchanged, func(got link.Snapshot) bool { return got.Status == link.StatusOK && got.Switches == 0 })
}

func TestAJumpOfTheClockHidesNoNewFlap(t *testing.T) {
	afterEachJump(t, unchanged, func(s *linktest.Scene) {
		s.Flap(4, 70*time.Second, 0, "")
	}, func(got link.Snapshot) bool {
		_, found := got.Finding(link.CodeFlapping)
		return found
	})
}

func TestAJumpOfTheClockHidesNoNewComplaint(t *testing.T) {
	afterEachJump(t, unchanged, func(s *linktest.Scene) {
		s.Attach().Shallow()
		s.Log(link.CodeKeyPending, "")
	}, func(got link.Snapshot) bool {
		_, found := got.Finding(link.CodeKeyPending)
		return found
	})
}
