package timeline

import (
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"saltlink/backend/link"
	"saltlink/tui/draw"
)

func TestALaneMeasuresWhatCountingDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var stretches lane
		var start int64
		covered := map[int64]bool{}
		for range rapid.IntRange(0, 10).Draw(t, "stretches") {
			start += rapid.Int64Range(0, 9).Draw(t, "gap")
			end := start + rapid.Int64Range(0, 9).Draw(t, "length")
			stretches.add(start, end)
			for at := start; at < end; at++ {
				covered[at] = true
			}
		}
		from, to := rapid.Int64Range(-5, 100).Draw(t, "from"), rapid.Int64Range(-5, 100).Draw(t, "to")
		wantTime, wantCount := time.Duration(0), 0
		for at := from; at < to; at++ {
			if covered[at] {
				wantTime++
			}
			if covered[at] && (at == from || !covered[at-1]) {
				wantCount++
			}
		}
		if gotTime, gotCount := stretches.cover(from, to); gotTime != wantTime || gotCount != wantCount {
			t.Fatalf("got %d in %d, want %d in %d", gotTime, gotCount, wantTime, wantCount)
		}
	})
}

func TestTheChartShowsNoLinkWhereThereIsNoEvidence(t *testing.T) {
	at := func(seconds float64) time.Time { return time.Unix(1000, int64(seconds*1e9)) }
	chart := Chart{Masters: []string{"m1"}, Span: 20 * time.Second, Now: at(20), Through: at(17),
		Timeline: New(link.History{Periods: []link.Period{
			{Start: at(2), End: at(6), Attached: link.Yes, Master: "m1"},
			{Start: at(6), End: at(6.01), Attached: link.No},
			{Start: at(6.01), End: at(10), Attached: link.Yes, Master: "m2"},
			{Start: at(10), End: at(13), Attached: link.Unsure},
			{Start: at(13), End: at(14), Attached: link.Yes, Master: "m1"},
		}})}
	want := []string{
		"   m1          ████       ████",
		"   m2              ████",
		"   no master ░░····│···░░░····░░░",
	}
	for i, line := range chart.Lines(draw.Size{Width: 34, Height: 4})[:3] {
		if got := strings.TrimRight(line.String(), " "); got != want[i] {
			t.Errorf("got\n%s\nwant\n%s", got, want[i])
		}
	}
}

func TestUndoIsForTheLatestFixThatStands(t *testing.T) {
	fix := func(code link.Code, undo bool, outcome link.Outcome) link.Event {
		plan := link.Plan{Request: link.Request{Action: link.Fix, Code: code, Undo: undo}}
		return link.Event{
			Kind: link.EventAction, Record: &link.Record{Plan: plan, Result: new(plan.Result(outcome, ""))},
		}
	}
	events := []link.Event{
		fix(link.CodeWrongEnd, false, link.Succeeded), fix(link.CodeWrongPort, false, link.Succeeded),
		fix(link.CodeWrongPort, true, link.Succeeded), fix(link.CodeExitsOnMasterLoss, false, link.Refused),
	}
	if got := undo(events); got == nil || got.Code != link.CodeWrongEnd || !got.Undo {
		t.Errorf("got %+v", got)
	}
	if got := undo(events[1:]); got != nil {
		t.Errorf("got %+v, want none", got)
	}
}

func TestAnActionIsCreditedToWhoDecidedOnIt(t *testing.T) {
	for guard, want := range map[bool]string{false: "by root", true: "by the guard"} {
		plan := link.Plan{Request: link.Request{Action: link.Failover}}
		record := link.Record{Who: "root", Plan: plan, Result: new(plan.Result(link.Succeeded, ""))}
		record.Consent.Guard = guard
		cells := Cells(link.Event{Kind: link.EventAction, Record: &record}, nil, time.Now())
		if got := cells[3].String(); got != "failover succeeded · "+want {
			t.Errorf("got %q, want it %s", got, want)
		}
	}
}

func TestAFoldHasTheCountAndPeriodOfItsFlap(t *testing.T) {
	var events []link.Event
	start := time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC)
	// Both links of an active-active minion fall every 30 s, but for one pause.
	for _, second := range []int{0, 30, 60, 600, 630, 660} {
		at := start.Add(time.Duration(second) * time.Second)
		events = append(events,
			link.Event{At: at, Kind: link.EventLost, From: "m1"}, link.Event{At: at, Kind: link.EventLost, From: "m2"},
			link.Event{At: at.Add(time.Second), Kind: link.EventReconnect, From: "m1", To: "m1"},
			link.Event{At: at.Add(time.Second), Kind: link.EventReconnect, From: "m2", To: "m2"})
	}
	got := draw.Spaced(1, New(link.History{Events: events}).List("").Row(0).Cells(nil, start)...).String()
	if want := "12:11:01 6 flaps m1 ↔ m2 every 30 s since 12:00:00"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
