package guard

import (
	"testing"
	"time"

	"saltlink/backend/link"
	"saltlink/backend/link/linktest"
	"saltlink/probes/master"
)

func TestAJumpOfTheClockChangesNoWait(t *testing.T) {
	frozen, well := on(linktest.Failover, 1).freeze(1), on(failbackOverTCP, 2)
	for _, jump := range linktest.Jumps {
		for name, c := range map[string]struct {
			scene   scene
			acts    int
			verdict Verdict
			ends    float64
		}{
			"a hold":           {well, 0, Wait, defaults.FailbackAfter.Seconds()},
			"a cool-down":      {frozen, 1, Wait, defaults.CoolDown.Seconds()},
			"the hourly limit": {frozen, defaults.Limit, Limited, 3600},
		} {
			clock := newClock(t)
			for range c.acts {
				clock.acted(0, failover, link.Succeeded)
			}
			clock.want(0, c.scene, Wait)
			clock.start = linktest.Jumped(clock.start, jump)
			if until := clock.want(c.ends-1, c.scene, c.verdict).Until; !until.Round(0).Equal(clock.at(c.ends)) {
				t.Errorf("%s, a jump of %v: it is said to end at %v, not %v", name, jump, until, clock.at(c.ends))
			}
			clock.want(c.ends, c.scene, Act)
		}
	}
}

func TestAJumpOfTheClockMakesNoSlowMasterDead(t *testing.T) {
	for _, jump := range linktest.Jumps {
		for silent, verdict := range map[time.Duration]Verdict{
			defaults.Stall - time.Second: Rest, defaults.Stall: Act,
		} {
			s := on(linktest.Failover, 1).silence(1, master.NoAnswer, 9, silent)
			s.At = linktest.Jumped(s.At, jump)
			newClock(t).want(0, s, verdict)
		}
	}
}

func TestActionsThatLieAheadOfTheClockKeepTheirDistances(t *testing.T) {
	now := time.Now()
	var events []link.Event
	for _, ahead := range []time.Duration{
		-10 * time.Minute, 24 * time.Hour, 48 * time.Hour, 72 * time.Hour, 96 * time.Hour,
		96*time.Hour + 20*time.Minute,
	} {
		events = append(events, link.Event{
			At: now.Round(0).Add(ahead), Record: &link.Record{Consent: link.Consent{Guard: true}},
		})
	}
	memory := Recall(events, now)
	for minutes, left := range map[int]int{0: 3, 39: 3, 40: 4, 50: 5, 60: 6} {
		got := memory.Left(defaults, linktest.Jumped(now.Add(time.Duration(minutes)*time.Minute), 2*time.Hour))
		if got != left {
			t.Errorf("after %d min, %d actions are left, not %d", minutes, got, left)
		}
	}
	if free := memory.freeAt(3).Sub(now); free != 40*time.Minute {
		t.Errorf("the oldest leaves the hour after %v", free)
	}
}
