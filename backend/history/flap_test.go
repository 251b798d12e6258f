package history

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"saltlink/backend/diagnose"
	"saltlink/backend/link"
	"saltlink/backend/link/linktest"
)

// lostAndBack makes the events of links to the masters that fall 10 ms apart, at each of the times.
func lostAndBack(times []time.Time, masters ...string) []link.Event {
	var events []link.Event
	for _, at := range times {
		for i, master := range masters {
			lost := at.Add(time.Duration(i) * 10 * time.Millisecond)
			events = append(events, link.Event{At: lost, Kind: link.EventLost, From: master})
		}
		for _, master := range masters {
			events = append(events, link.Event{
				At: at.Add(time.Second), Kind: link.EventReconnect, From: master, To: master,
			})
		}
	}
	return events
}

// endingAt gives times with the gaps, in seconds, between them.
func endingAt(end time.Time, gaps ...float64) []time.Time {
	if len(gaps) == 0 {
		return []time.Time{end}
	}
	last := len(gaps) - 1
	return append(endingAt(end.Add(-time.Duration(gaps[last]*float64(time.Second))), gaps[:last]...), end)
}

func TestAFlapHasOnePeriodEverywhere(t *testing.T) {
	for name, c := range map[string]struct {
		gaps    []float64
		masters []string
		period  string
	}{
		"with a pause":        {[]float64{30, 30, 200, 30, 30}, []string{"m1"}, "30 s"},
		"of a few seconds":    {[]float64{6.3, 6.3, 6.3}, []string{"m1"}, "6 s"},
		"of three links":      {[]float64{30, 30, 30}, []string{"m1", "m2", "m3"}, "30 s"},
		"that has slowed":     {[]float64{9, 9, 9, 9, 9, 9, 240, 240, 240, 240}, []string{"m1"}, "4 min"},
		"of over 5 min apart": {[]float64{420, 420}, []string{"m1"}, "7 min"},
	} {
		scene := linktest.New("3006.29", linktest.Failover)
		events := lostAndBack(endingAt(scene.At.Add(-2*time.Second), c.gaps...), c.masters...)
		scene.Recent.Events = events
		live, _ := diagnose.Diagnose(scene.Observation).Finding(link.CodeFlapping)
		for where, text := range map[string]string{
			"check": live.Summary, "history's finding": fmt.Sprint(diagnose.Past(events, nil)),
			"fold": Fold(events)[0].String(),
		} {
			if !strings.Contains(text, "every "+c.period) {
				t.Errorf("a flap %s: %s says %q, want every %s", name, where, text, c.period)
			}
		}
	}
}

func TestLinksThatFallTogetherAreNoFlap(t *testing.T) {
	want(t, "findings", codes(diagnose.Past(lostAndBack([]time.Time{noon}, "m1", "m2", "m3"), nil)), "")
}

func TestOnlyAFlapIsFolded(t *testing.T) {
	for gap, lines := range map[float64]int{450: 1, 451: 8} {
		events := lostAndBack(endingAt(noon, gap, gap, gap), "m1")
		want(t, fmt.Sprint("lines at a gap of ", gap), len(Fold(events)), lines)
		want(t, fmt.Sprint("flapping at a gap of ", gap), codes(diagnose.Past(events, nil)) == "flapping", lines == 1)
	}
}
