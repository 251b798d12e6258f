package guard

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"saltlink/backend/link"
	"saltlink/backend/link/linktest"
	"saltlink/backend/observe"
)

// simulateFleet runs Decide for each minion of a fleet whose master is frozen from time 0 for that long, and returns
// when each that moves does so. Its probes are those of a watch at that fleet's pace. A guard that has decided tests
// the master once more, and stays if it answers.
func simulateFleet(size int, outage time.Duration) (moves []time.Duration) {
	pace, set, chance := observe.FleetPace().For(size), defaults, rand.New(rand.NewPCG(1, 2))
	set.FleetSize = size
	frozen, start := on(linktest.Failover, 1).freeze(1).snapshot(), time.Now()
	for range size {
		probed := time.Duration(chance.Float64() * float64(pace.Probe))
		now := probed + pace.Timeout
		if now >= outage {
			continue // Its first probe of the frozen master is answered late, or it has none.
		}
		// At worst it hears of the master's return only from that last test.
		decision, memory := Decide(frozen, Memory{}, set, start.Add(now), chance.Float64())
		if decision.Verdict == Wait {
			now = decision.Until.Sub(start)
			decision, _ = Decide(frozen, memory, set, decision.Until, 0)
		}
		if leaves := now + lastTests; decision.Verdict == Act && decision.Trouble.Request.Action == link.Failover &&
			leaves < outage {
			moves = append(moves, leaves)
		}
	}
	slices.Sort(moves)
	return moves
}

func TestAPauseMovesLittleOfAFleet(t *testing.T) {
	for _, size := range []int{1, 100, 1000, 5000} {
		if moved := len(simulateFleet(size, 10*time.Second)); moved > 0 {
			t.Errorf("a pause of 10 s moves %d of %d", moved, size)
		}
	}
	moved := len(simulateFleet(5000, 15*time.Second))
	if t.Logf("a pause of 15 s moves %d of 5000", moved); moved == 0 || moved >= 250 {
		t.Error("want some, and under 5%")
	}
}

func TestAFleetLeavesADeadMasterNoFasterThanAStandbyCanTakeIt(t *testing.T) {
	const size, window = 5000, 10 * time.Second
	moves := simulateFleet(size, time.Hour)
	if len(moves) != size || moves[size-1] > 10*time.Minute {
		t.Fatalf("%d have moved after %v", len(moves), moves[len(moves)-1])
	}
	for i, at := range moves {
		if end, _ := slices.BinarySearch(moves, at+window); float64(end-i) > 1.5*movesPerSecond*window.Seconds() {
			t.Fatalf("%d move within %v of %v", end-i, window, at)
		}
	}
}
