package incident

import (
	"cmp"
	"maps"
	"slices"
	"sort"
	"time"

	"saltlink/backend/link"
	"saltlink/internal/list"
)

const (
	// calm is how long all must be well for an incident to be over.
	calm = 15 * time.Minute
	// startTime is how long a minion that has just started may take to connect, and slack how far two sources differ.
	startTime = time.Minute
	slack     = 2 * time.Second
)

// Postmortem sums up the incident that left the most minions without a master.
type Postmortem struct {
	// Began is when the first minion was without a master, and Ended when the last had one again.
	Began, Ended time.Time
	// Over is false if a minion had none when it was last seen.
	Over bool
	// Affected lists the longest time without a master first.
	Affected []Outage
	// Causes lists the most common first.
	Causes []Cause
	// Actions are those during the incident and soon after.
	Actions []Line
	Chart   Chart
	// Others counts the other incidents in the same histories.
	Others int
}

// Outage is one minion's time without a master.
type Outage struct {
	Name string
	Time time.Duration
}

// Cause is a finding, or what ended a link, with the minions that had it.
type Cause struct {
	Text    string
	Minions []string
}

// A gap is a time in which a minion was on no master, and nobody meant it.
type gap struct {
	name       string
	start, end time.Time
	lasting    bool
}

// Summarise returns false if no minion was without a master, but by an operator's wish.
func Summarise(sources []Source) (p Postmortem, found bool) {
	var gaps []gap
	for i := range sources {
		gaps = appendGaps(gaps, &sources[i])
	}
	slices.SortStableFunc(gaps, func(a, b gap) int { return a.start.Compare(b.start) })
	incidents := 0
	for ; len(gaps) > 0; incidents++ {
		var next Postmortem
		if next, gaps = firstIncident(gaps); len(next.Affected) >= len(p.Affected) {
			p = next
		}
	}
	if incidents == 0 {
		return p, false
	}
	p.Others, p.Causes = incidents-1, p.causes(sources)
	end := p.Ended
	for _, line := range Timeline(sources, false) {
		if line.Run.Kind() == link.EventAction && line.Last.After(p.Began.Add(-calm)) &&
			line.First().Before(p.Ended.Add(calm)) {
			p.Actions, end = append(p.Actions, line), later(end, line.Last)
		}
	}
	p.Chart = chartOf(sources, p.Began, end)
	return p, true
}

func appendGaps(gaps []gap, source *Source) []gap {
	for i, p := range source.Periods {
		if p.Attached == link.No && !meant(source.Events, p) {
			gaps = append(gaps, gap{source.Name, p.Start, p.End, i == len(source.Periods)-1})
		}
	}
	return gaps
}

// meant tells a short time on no master that began with a start, a failback or an operator's action.
func meant(events []link.Event, p link.Period) bool {
	first := sort.Search(len(events), func(i int) bool { return !events[i].At.Before(p.Start.Add(-slack)) })
	for _, e := range events[first:] {
		switch {
		case p.End.Sub(p.Start) > startTime || e.At.After(p.End.Add(slack)):
			return false
		case e.Kind == link.EventAction || e.Kind == link.EventFinding:
		default:
			began := e.At.Add(-e.Gap.Duration())
			return began.Sub(p.Start) <= slack &&
				(e.Kind == link.EventStarted || e.Kind == link.EventFailback || e.Cause == link.CauseOperator)
		}
	}
	return false
}

func firstIncident(gaps []gap) (p Postmortem, rest []gap) {
	p = Postmortem{Began: gaps[0].start, Ended: gaps[0].end, Over: true}
	times := map[string]time.Duration{}
	for ; len(gaps) > 0 && gaps[0].start.Sub(p.Ended) <= calm; gaps = gaps[1:] {
		g := gaps[0]
		times[g.name] += g.end.Sub(g.start)
		p.Ended, p.Over = later(p.Ended, g.end), p.Over && !g.lasting
	}
	for name, length := range times {
		p.Affected = append(p.Affected, Outage{name, length})
	}
	slices.SortFunc(p.Affected, func(a, b Outage) int {
		return cmp.Or(cmp.Compare(b.Time, a.Time), cmp.Compare(a.Name, b.Name))
	})
	return p, gaps
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

func (p Postmortem) causes(sources []Source) []Cause {
	minions := map[string][]string{}
	for i := range sources {
		for j := range sources[i].Events {
			e := &sources[i].Events[j]
			text := causeOf(e)
			if text != "" && !e.At.Before(p.Began.Add(-startTime)) && !e.At.After(p.Ended) {
				minions[text] = append(minions[text], cmp.Or(e.Minion, sources[i].Name))
			}
		}
	}
	causes := list.Map(slices.Sorted(maps.Keys(minions)), func(text string) Cause {
		slices.Sort(minions[text])
		return Cause{text, slices.Compact(minions[text])}
	})
	slices.SortStableFunc(causes, func(a, b Cause) int { return len(b.Minions) - len(a.Minions) })
	return causes
}

func causeOf(e *link.Event) string {
	switch {
	case e.Kind == link.EventFinding && e.From != "":
		return string(e.Code) + " at " + e.From
	case e.Kind == link.EventFinding:
		return string(e.Code)
	case e.Kind == link.EventStopped:
		return "the minion stopped"
	case e.Kind != link.EventLost || e.Cause == link.CauseGuard:
		return ""
	case e.Cause == "":
		return "the connection to " + e.From + " was lost"
	default:
		return "the connection to " + e.From + " was lost (" + string(e.Cause) + ")"
	}
}
