package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"saltlink/backend/link"
)

// writeCheck writes a first line in the form of a monitoring plugin's, and then each minion in full.
func writeCheck(out io.Writer, snapshots []link.Snapshot) {
	fmt.Fprintln(out, pluginLine(snapshots))
	var text strings.Builder
	writeFleetMasters(&text, snapshots)
	for _, s := range snapshots {
		fmt.Fprintf(&text, "\n%s\n", heading(s))
		if len(snapshots) > 1 {
			fmt.Fprintf(&text, "%s  %s\n", strings.ToUpper(string(s.Status)), s.Summary)
		}
		writeMasters(&text, s)
		writeFindings(&text, s.Findings)
		for _, note := range s.Notes {
			fmt.Fprintf(&text, "\nNote: %s\n", note)
		}
	}
	fmt.Fprint(out, withoutBars(text.String()))
}

// withoutBars keeps a monitoring system from reading outside text as performance data.
func withoutBars(text string) string { return strings.ReplaceAll(text, "|", "/") }

func pluginLine(snapshots []link.Snapshot) string {
	top := worst(snapshots)
	line := fmt.Sprintf("SALTLINK %s - ", strings.ToUpper(string(top.Status)))
	if len(snapshots) == 1 {
		return line + withoutBars(top.Summary) + performanceData(top)
	}
	counts := map[link.Status]int{}
	for _, s := range snapshots {
		counts[s.Status]++
	}
	line += fmt.Sprintf("%d of %d minions ok", counts[link.StatusOK], len(snapshots))
	if top.Status != link.StatusOK {
		line += withoutBars(fmt.Sprintf("; %s: %s", nameOf(top.Host, top.ID), top.Summary))
	}
	return line + fmt.Sprintf(" | ok=%d warning=%d critical=%d unknown=%d",
		counts[link.StatusOK], counts[link.StatusWarning], counts[link.StatusCritical], counts[link.StatusUnknown])
}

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

// nameOf names a minion in a line of text.
func nameOf(host, id string) string {
	switch {
	case id == "" && host == link.LocalHost:
		return "this host"
	case id == "" || id == host:
		return host
	case host == link.LocalHost:
		return id
	default:
		return id + " on " + host
	}
}

func heading(s link.Snapshot) string {
	facts := []string{s.Transport, string(s.Mode)}
	if s.SaltVersion != "" {
		facts = slices.Insert(facts, 0, "Salt "+s.SaltVersion)
	}
	if s.Daemon != nil {
		facts = append(facts, fmt.Sprint("pid ", s.Daemon.PID), "up "+link.Span(s.At.Sub(s.Daemon.Started)))
	}
	facts = slices.DeleteFunc(append(facts, s.ConfigDir), func(fact string) bool { return fact == "" })
	return strings.TrimSpace(nameOf(s.Host, s.ID) + "  " + strings.Join(facts, ", "))
}

func writeMasters(out io.Writer, s link.Snapshot) {
	if len(s.Masters) == 0 {
		return
	}
	deep := slices.ContainsFunc(s.Masters, func(m link.Master) bool { return m.Key != "" })
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\n  MASTER\tADDRESS\tLINK\tPING\tSALT SAYS\tCORRECTED\tLOCAL END"+link.AnswerOf(deep).Word("\tKEY", "", ""))
	for _, m := range s.Masters {
		attached := slices.Contains(s.AttachedTo, m.Name)
		verdict := func(answer link.Answer) string {
			return answer.Word("connected", link.AnswerOf(attached).Word("lost", "-", ""), "unknown")
		}
		fmt.Fprintf(table, "%s %s\t%s\t%s\t%s\t%s\t%s\t%s", link.AnswerOf(attached).Word(">", " ", ""), m.Name, cmp.Or(m.Address, "-"), m.State, m.Ping,
			verdict(m.AliveCheck.Salt), verdict(m.AliveCheck.RemoteEnd), m.AliveCheck.LocalEnd.Word("match", "no match", "unknown"))
		if deep {
			fmt.Fprintf(table, "\t%s%s", cmp.Or(m.Key, "unknown"), m.Trusted.Word("", ", master not trusted", ""))
		}
		fmt.Fprintln(table)
	}
	_ = table.Flush()
}

// writeFindings gives faults in full, and advice in two lines.
func writeFindings(out io.Writer, findings []link.Finding) {
	for i, finding := range findings {
		fmt.Fprintf(out, "\n%s  %s\n  %s\n", strings.ToUpper(string(finding.Severity)), finding.Code, finding.Summary)
		if finding.Severity != link.Info || (i == 0 && finding.Cure == nil) {
			for _, line := range finding.Evidence {
				fmt.Fprintf(out, "  - %s\n", line)
			}
		}
		if finding.Remedy != "" {
			fmt.Fprintf(out, "  To do: %s\n", finding.Remedy)
		}
	}
}
