package printout

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"saltlink/backend/history"
	"saltlink/backend/incident"
	"saltlink/backend/link"
	"saltlink/backend/words"
	"saltlink/internal/list"
)

func writeMerged(out io.Writer, timelines []Timeline, layout string, sources bool) {
	writeLines(out, list.Map(timelines, func(t Timeline) incident.Source {
		return incident.Source{Name: t.Source, OfMaster: t.OfMaster, History: t.History}
	}), layout, sources)
	writeTotals(out, list.Where(timelines, func(t Timeline) bool { return !t.OfMaster }))
	writeSharedFindings(out, timelines)
	for _, t := range timelines {
		writeErrors(out, t.Errors, t.Source)
	}
}

func writeLines(out io.Writer, from []incident.Source, layout string, sources bool) {
	lines := incident.Timeline(from, sources)
	if len(lines) == 0 {
		fmt.Fprintln(out, "No events.")
	}
	for _, line := range lines {
		fmt.Fprintf(out, "%s%s  [%s]\n", stamp(line.First(), layout), strings.TrimRight(line.Text(), " "),
			line.Source())
		if sources {
			for _, source := range words.Evidence(line.Run.Events[0]) {
				fmt.Fprintf(out, "    %s\n", source)
			}
		}
	}
}

// writeTotals begins with the minion that was longest without a master.
func writeTotals(out io.Writer, timelines []Timeline) {
	const shown = 20
	type total struct {
		name string
		history.Totals
	}
	totals := list.Map(timelines, func(t Timeline) total { return total{t.Source, history.Total(t.History)} })
	slices.SortStableFunc(totals, func(a, b total) int { return cmp.Compare(b.None, a.None) })
	fmt.Fprintln(out)
	for _, t := range totals[:min(shown, len(totals))] {
		fmt.Fprintf(out, "%s: %s\n", t.name, t.Totals)
	}
	if rest := len(totals) - shown; rest > 0 {
		fmt.Fprintf(out, "%d more were at most %s on no master. --json lists each.\n", rest, totals[shown].None)
	}
}

// writeSharedFindings writes what several sources have in common once, as the first of them has it.
func writeSharedFindings(out io.Writer, timelines []Timeline) {
	var findings []link.Finding
	sources := map[string][]string{}
	key := func(f link.Finding) string { return string(f.Code) + " " + f.Master + strings.Join(f.Minions, " ") }
	for _, t := range timelines {
		for _, f := range t.Findings {
			if sources[key(f)] == nil {
				findings = append(findings, f)
			}
			sources[key(f)] = append(sources[key(f)], t.Source)
		}
	}
	for i, f := range findings {
		findings[i].Summary += "  [" + link.Some(sources[key(f)]) + "]"
	}
	writeFindings(out, findings)
}
