package flap

import (
	"fmt"
	"testing"
	"time"

	"saltlink/backend/link"
)

var noon = time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC)

func at(seconds float64) time.Time { return noon.Add(time.Duration(seconds * float64(time.Second))) }

// lost makes a loss at each of the times, of that many masters in turn.
func lost(masters int, seconds ...float64) []link.Event {
	var events []link.Event
	for i, s := range seconds {
		events = append(events, link.Event{At: at(s), Kind: link.EventLost, From: fmt.Sprint("m", i%masters)})
	}
	return events
}

func TestLatest(t *testing.T) {
	untimed := []link.Event{{Kind: link.EventLost, From: "m1"}, {Kind: link.EventLost, From: "m2"}}
	for name, c := range map[string]struct {
		events []link.Event
		losses int
		period time.Duration
	}{
		"no loss":                    {nil, 0, 0},
		"two losses":                 {lost(1, 0, 5), 0, 0},
		"three within the window":    {lost(1, 0, 450, 900), 3, 450 * time.Second},
		"three just outside it":      {lost(1, 0, 450, 901), 0, 0},
		"the later of two flaps":     {lost(1, 0, 5, 10, 15, 2000, 2030, 2060), 3, 30 * time.Second},
		"a lone loss long after":     {lost(1, 0, 5, 10, 15, 2000), 4, 5 * time.Second},
		"links that fall together":   {lost(5, 0, 0.2, 0.4, 0.6, 0.8), 0, 0},
		"that do so again and again": {lost(2, 0, 0.01, 30, 30.01, 60, 60.01), 3, 30 * time.Second},
		"one connection, very fast":  {lost(1, 0, 0.25, 0.5), 3, 250 * time.Millisecond},
		"a clock that goes back":     {lost(1, 60, 90, 0, 30), 4, 30 * time.Second},
		"no times":                   {append(untimed, untimed...), 4, 0},
	} {
		if got := Losses(c.events).Latest(Window); len(got) != c.losses || got.Period() != c.period {
			t.Errorf("%s: %d losses every %s, want %d every %s", name, len(got), got.Period(), c.losses, c.period)
		}
	}
}

func TestLossesThatWereAskedForDoNotCount(t *testing.T) {
	for cause, wanted := range map[link.Cause]int{
		"": 1, link.CauseAliveCheck: 1, link.CauseClosedStream: 1,
		link.CauseOperator: 0, link.CauseGuard: 0, link.CauseFailback: 0,
	} {
		if got := len(Losses([]link.Event{{Kind: link.EventLost, Cause: cause}})); got != wanted {
			t.Errorf("%q: %d losses, want %d", cause, got, wanted)
		}
	}
}

func TestCurrent(t *testing.T) {
	for name, c := range map[string]struct {
		events []link.Event
		now    float64
		wanted bool
	}{
		"two losses are late":       {lost(1, 0, 30, 60), 140, true},
		"two losses are missed":     {lost(1, 0, 30, 60), 141, false},
		"slow, and in the window":   {lost(1, 0, 400, 800), 900, true},
		"slow, and past the window": {lost(1, 0, 400, 800), 901, false},
	} {
		if got := Losses(c.events).Current(at(c.now), Window) != nil; got != c.wanted {
			t.Errorf("%s: going on is %t", name, got)
		}
	}
}
