package report

import (
	"fmt"
	"strings"
	"time"

	"saltlink/backend/fleet"
	"saltlink/backend/incident"
	"saltlink/backend/link"
	"saltlink/backend/words"
	"saltlink/internal/list"
)

// postmortem opens the summary of many minions. Its times are in the zone in which the report was made.
func (p *page) postmortem(d document) {
	sources := list.Map(d.Minions, func(e entry) incident.Source {
		source := incident.Source{Name: fleet.Name(e.Snapshot.Host, e.Snapshot.ID), History: e.History}
		return source.In(d.Created.Location())
	})
	stamp := func(at time.Time) string { return stampOf(at.In(d.Created.Location())) }
	p.line("\n## What happened")
	if summary, found := incident.Summarise(sources); found {
		p.incident(summary, len(sources), stamp)
	} else {
		p.line("\nNo minion is known to have been without a master, except while it started or was moved.")
	}
	var unwatched []string
	for _, source := range sources {
		if len(source.Periods) == 0 {
			unwatched = append(unwatched, source.Name)
		}
	}
	if len(unwatched) > 0 {
		p.line("\nNothing is known of the past of %s.", link.Some(unwatched))
	}
	p.lines("Timeline of all minions", list.Last(incident.Timeline(sources, false), summaryLines))
}

func (p *page) incident(summary incident.Postmortem, minions int, stamp func(time.Time) string) {
	p.line("\n- Began: %s", stamp(summary.Began))
	if summary.Over {
		p.line("- Ended: %s, after %s", stamp(summary.Ended), link.Span(summary.Ended.Sub(summary.Began)))
	} else {
		p.line("- Not over at %s", stamp(summary.Ended))
	}
	affected := summary.Affected
	p.line("- Affected: %s of %s. The longest time without a master was %s, and the median %s.",
		fmt.Sprint(len(affected)), link.Count(minions, "minion", "minions"), link.Span(affected[0].Time),
		link.Span(affected[len(affected)/2].Time))
	if summary.Others > 0 {
		p.line("- This is the largest of %s incidents. Use --since and --until for another.",
			fmt.Sprint(summary.Others+1))
	}
	causes := words.Table{{"Cause", "Minions", "Which"}}
	for _, c := range summary.Causes {
		causes = append(causes, []string{c.Text, fmt.Sprint(len(c.Minions)), link.Some(c.Minions)})
	}
	p.section("Causes", causes)
	p.lines("Who did what", summary.Actions)
	p.chart(summary.Chart, minions, stamp)
	outages := words.Table{{"Minion", "Without a master"}}
	for _, outage := range affected[:min(len(affected), summaryLines)] {
		outages = append(outages, []string{outage.Name, link.Span(outage.Time)})
	}
	p.section("Longest without a master", outages)
}

func (p *page) lines(title string, lines []incident.Line) {
	table := words.Table{{"When and what", "Source"}}
	for _, line := range lines {
		table = append(table, []string{stampOf(line.First()) + line.Text(), line.Source()})
	}
	p.section(title, table)
}

func (p *page) chart(chart incident.Chart, minions int, stamp func(time.Time) string) {
	const widest = 12
	table := words.Table{append([]string{"Time"}, list.Map(chart.Places, escape)...)}
	for _, row := range chart.Rows {
		table = append(table, append([]string{stamp(row.At)}, list.Map(row.Counts, func(count int) string {
			return strings.TrimSpace(fmt.Sprint(strings.Repeat("█", (count*widest+minions-1)/minions), " ", count))
		})...))
	}
	p.section("Minions on each master", table)
}
