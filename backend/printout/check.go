// Package printout lays out what check, config, history and watch print, as text and as JSON.
// It drops write errors: the caller's writer keeps them.
package printout

import (
	"fmt"
	"io"
	"strings"

	"saltlink/backend/fleet"
	"saltlink/backend/link"
	"saltlink/backend/words"
)

// Check writes a first line in the form of a monitoring plugin's, and then each minion in full.
func Check(out io.Writer, snapshots []link.Snapshot) {
	var text strings.Builder
	several := len(snapshots) > 1
	if several {
		writeSharedMasters(&text, snapshots)
	}
	for _, s := range snapshots {
		fmt.Fprintf(&text, "\n%s\n", heading(s))
		if several {
			fmt.Fprintf(&text, "%s  %s\n", words.Capitals(s.Status), s.Summary)
		}
		if len(s.Masters) > 0 {
			fmt.Fprintln(&text)
			words.Masters(s).Print(&text, func(row int) bool { return words.Linked(s.Masters[row]) })
		}
		writeFindings(&text, s.Findings)
		for _, note := range s.Notes {
			fmt.Fprintf(&text, "\nNote: %s\n", note)
		}
	}
	fmt.Fprint(out, pluginLine(snapshots), "\n", withoutBars(text.String()))
}

func writeSharedMasters(out io.Writer, snapshots []link.Snapshot) {
	var masters fleet.Masters
	for i := range snapshots {
		masters.Add(&snapshots[i])
	}
	for i, master := range masters.List() {
		if i == 0 {
			fmt.Fprintln(out)
		}
		fmt.Fprintf(out, "%s (%d attached) %s.\n", master.Name, master.Attached, master.Verdict())
	}
}

func heading(s link.Snapshot) string {
	facts := append(words.Setup(s), words.Present(words.Process(s), s.ConfigDir)...)
	return words.Minion(s.Host, s.ID) + words.Labelled("  ", strings.Join(facts, ", "))
}

// writeFindings gives faults in full, and advice in two lines.
func writeFindings(out io.Writer, findings []link.Finding) {
	for i, finding := range findings {
		fmt.Fprintf(out, "\n%s  %s\n  %s\n", words.Capitals(finding.Severity), finding.Code, finding.Summary)
		if finding.Severity != link.Info || (i == 0 && finding.Cure == nil) {
			for _, line := range finding.Evidence {
				fmt.Fprintf(out, "  - %s\n", line)
			}
		}
		if finding.Remedy != "" {
			fmt.Fprintf(out, "  %s: %s\n", words.Remedy, finding.Remedy)
		}
	}
}
