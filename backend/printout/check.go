// Package printout lays out what check, config, history and watch print, as text and as JSON.
// It drops write errors: the caller's writer keeps them.
package printout

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"saltlink/backend/fleet"
	"saltlink/backend/link"
	"saltlink/backend/words"
	"saltlink/internal/list"
)

// Check writes a first line in the form of a monitoring plugin's, and then each minion in full.
func Check(out io.Writer, snapshots []link.Snapshot) {
	var text strings.Builder
	several, first := len(snapshots) > 1, pluginLine(snapshots)
	if several {
		writeAudit(&text, snapshots)
	}
	for _, s := range snapshots {
		fmt.Fprintf(&text, "\n%s\n", heading(s))
		if several || s.Status == link.StatusOK && !strings.Contains(first, s.Summary) {
			fmt.Fprintf(&text, "%s  %s\n", words.Capitals(s.Status), s.Summary)
		}
		if len(s.Masters) > 0 {
			fmt.Fprintln(&text)
			words.Masters(s).Print(&text, func(row int) bool { return words.Linked(s.Masters[row]) })
		}
		if len(s.Path) > 0 {
			fmt.Fprintln(&text)
			words.Path(s).Print(&text, nil)
		}
		writeFindings(&text, s.Findings)
		if len(s.Ignored) > 0 {
			codes := list.Map(s.Ignored, func(code link.Code) string { return string(code) })
			fmt.Fprintf(&text, "\nIgnored by saltlink_ignore: %s.\n", link.Join(codes))
		}
		for _, note := range s.Notes {
			fmt.Fprintf(&text, "\nNote: %s\n", note)
		}
	}
	fmt.Fprint(out, first, "\n", withoutBars(text.String()))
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
		fmt.Fprintf(out, "%s (%d connected) %s.\n", master.Name, master.Attached, master.Verdict())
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

// Worst returns the snapshot whose status counts for them all.
func Worst(snapshots []link.Snapshot) link.Snapshot {
	return slices.MaxFunc(snapshots, func(a, b link.Snapshot) int { return a.Status.Rank() - b.Status.Rank() })
}

func pluginLine(snapshots []link.Snapshot) string {
	top := Worst(snapshots)
	line := "SALTLINK " + words.Capitals(top.Status) + " - "
	if len(snapshots) == 1 {
		return alert(line+top.Summary) + performanceData(top)
	}
	counts := map[link.Status]int{}
	for _, s := range snapshots {
		counts[s.Status]++
	}
	line += fmt.Sprintf("%d of %d minions ok", counts[link.StatusOK], len(snapshots))
	if top.Status != link.StatusOK {
		line = alert(line + "; " + words.Minion(top.Host, top.ID) + ": " + top.Summary)
	}
	return line + fmt.Sprintf(" | ok=%d warning=%d critical=%d unknown=%d",
		counts[link.StatusOK], counts[link.StatusWarning], counts[link.StatusCritical], counts[link.StatusUnknown])
}

// alertLength is about as much of a first line as a pager or a subject shows.
const alertLength = 100

// alert keeps the sentences that fit, or else the first clause or the words that do. The rest follows below it.
func alert(line string) string {
	runes := []rune(withoutBars(line))
	if len(runes) <= alertLength {
		return string(runes)
	}
	head := string(runes[:alertLength+1])
	for _, end := range []string{". ", " (", ": ", "; ", ", "} {
		// What is much shorter holds only the status and a name.
		if i := strings.LastIndex(head, end); i > alertLength*2/5 {
			return head[:i] + "."
		}
	}
	head = string(runes[:alertLength-2])
	return head[:strings.LastIndexByte(head, ' ')] + "..."
}

// withoutBars keeps a monitoring system from reading outside text as performance data.
func withoutBars(text string) string { return strings.ReplaceAll(text, "|", "/") }

// performanceData leaves out what is not known, and gives U for a ping that was not answered.
func performanceData(s link.Snapshot) string {
	if len(s.Masters) == 0 {
		return ""
	}
	var pings strings.Builder
	attached, answers := 0, map[link.Answer]int{}
	for _, m := range s.Masters {
		if answers[m.Answers]++; m.State == link.Attached {
			attached++
		}
		value := m.Answers.Word(fmt.Sprintf("%.6fs;;;0", m.Ping.Duration().Seconds()), "U", "U")
		fmt.Fprintf(&pings, " 'ping_%s'=%s", strings.NewReplacer("'", "_", "=", "_", "|", "_").Replace(m.Name), value)
	}
	data := " |"
	if s.AttachedTo != nil {
		data += fmt.Sprintf(" attached=%d;;;0", attached)
	}
	if answers[link.Unsure] == 0 {
		data += fmt.Sprintf(" answering=%d;;;0;%d", answers[link.Yes], len(s.Masters))
	}
	return data + fmt.Sprintf(" switches=%d;;;0%s", s.Switches, &pings)
}
