package incident

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"saltlink/backend/link"
	"saltlink/internal/list"
)

var start = time.Date(2026, 3, 4, 3, 12, 0, 0, time.UTC)

func at(seconds int) time.Time { return start.Add(time.Duration(seconds) * time.Second) }

// rescued is a minion whose master fell silent at 0, that left it at the given second, and that was failed back at 300.
func rescued(name string, left int) Source {
	record := &link.Record{Who: "root"}
	return Source{Name: name, History: link.History{
		Events: []link.Event{
			{At: at(-600), Kind: link.EventStarted},
			{At: at(-595), Kind: link.EventConnected, To: "m1"},
			{At: at(0), Kind: link.EventFinding, Code: link.CodeMasterUnresponsive, From: "m1", Until: new(at(200))},
			{At: at(left), Kind: link.EventFailover, From: "m1", To: "m2", Cause: link.CauseGuard},
			{At: at(300), Kind: link.EventAction, Record: record, Detail: "failback by root: succeeded"},
			{
				At: at(302), Kind: link.EventFailback, From: "m2", To: "m1", Cause: link.CauseOperator,
				Gap: link.Millis(time.Second),
			},
		},
		Periods: []link.Period{
			{Start: at(-600), End: at(-595), Attached: link.No},
			{Start: at(-595), End: at(0), Attached: link.Yes, Master: "m1"},
			{Start: at(0), End: at(left), Attached: link.No},
			{Start: at(left), End: at(301), Attached: link.Yes, Master: "m2"},
			{Start: at(301), End: at(302), Attached: link.No},
			{Start: at(302), End: at(900), Attached: link.Yes, Master: "m1"},
		},
	}}
}

func texts(lines []Line) []string {
	return list.Map(lines, func(l Line) string {
		return l.First().Format(time.TimeOnly) + l.Text() + " [" + l.Source() + "]"
	})
}

func want[T any](t *testing.T, what string, got, wanted T) {
	t.Helper()
	if diff := cmp.Diff(wanted, got); diff != "" {
		t.Errorf("%s:\n%s", what, diff)
	}
}

func TestWhatHappenedToManyIsOneLine(t *testing.T) {
	master := Source{Name: "m2.log", OfMaster: true, History: link.History{Events: []link.Event{
		{At: at(5), Kind: link.EventAuthenticated, Minion: "a"}, {At: at(32), Kind: link.EventAuthenticated,
			Minion: "b"},
	}}}
	sources := []Source{rescued("a", 4), rescued("b", 31), rescued("late", 120), master}
	want(t, "lines", texts(Timeline(sources, false)), []string{
		"03:02:00, 3 minions started [a, b and late]",
		"03:02:05, 3 minions connected to m1 [a, b and late]",
		"03:12:00, 3 minions had master-unresponsive at m1 until 03:15:20 [a, b and late]",
		"03:12:04 to 03:12:31, 2 minions left m1 for m2 (guard) [a and b]",
		"03:12:05 to 03:12:32, 2 minions authenticated: a and b [m2.log]",
		"03:14:00  failover   m1 -> m2 (guard) [late]",
		"03:17:00, 3 minions: failback by root: succeeded [a, b and late]",
		"03:17:02, 3 minions failed back from m2 to m1 (operator) [a, b and late]",
	})
	want(t, "lines apart", len(Timeline(sources, true)), 20)
}

func TestAMinionCountsOnceInALine(t *testing.T) {
	twice := Source{Name: "a", History: link.History{Events: []link.Event{
		{At: at(0), Kind: link.EventStopped}, {At: at(9), Kind: link.EventStopped},
	}}}
	want(t, "lines", len(Timeline([]Source{twice}, false)), 2)
}

func TestThePostmortemLeavesOutStartsAndOperatorsMoves(t *testing.T) {
	well := rescued("well", 0)
	p, found := Summarise([]Source{rescued("a", 4), rescued("b", 31), {Name: well.Name, History: link.History{
		Periods: []link.Period{{Start: at(-600), End: at(900), Attached: link.Yes, Master: "m2"}},
	}}})
	want(t, "found and over", found && p.Over, true)
	want(t, "times", []time.Time{p.Began, p.Ended}, []time.Time{at(0), at(31)})
	want(t, "affected", p.Affected, []Outage{{"b", 31 * time.Second}, {"a", 4 * time.Second}})
	want(t, "causes", p.Causes, []Cause{{"master-unresponsive at m1", []string{"a", "b"}}})
	want(t, "actions", texts(p.Actions), []string{"03:17:00, 2 minions: failback by root: succeeded [a and b]"})
	want(t, "places", p.Chart.Places, []string{"m1", "m2", NoMaster})
	want(t, "chart", strings.Join(list.Map(p.Chart.Rows, func(r Row) string {
		return fmt.Sprint(r.At.Sub(start).Seconds(), r.Counts)
	}), ", "), "-10 [2 1 0], 0 [0 1 2], 31 [0 3 0], 301 [0 1 2], 302 [2 1 0]")
}

func TestAnIncidentThatGoesOnIsNotOver(t *testing.T) {
	source := rescued("a", 40)
	source.Events, source.Periods = source.Events[:3], source.Periods[:3]
	p, found := Summarise([]Source{source})
	want(t, "found and not over", found && !p.Over, true)
	source.Periods = source.Periods[:2]
	_, found = Summarise([]Source{source})
	want(t, "an incident with no time on no master", found, false)
}
