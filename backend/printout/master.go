package printout

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"saltlink/backend/fleet"
	"saltlink/backend/link"
	"saltlink/backend/masterview"
	"saltlink/backend/triage"
	"saltlink/backend/words"
	"saltlink/internal/list"
)

// WorstMaster returns the master whose status counts for them all.
func WorstMaster(masters []masterview.Health) masterview.Health {
	return slices.MaxFunc(masters, func(a, b masterview.Health) int { return a.Status.Rank() - b.Status.Rank() })
}

// MasterCheck writes a first line in the form of a monitoring plugin's, and then each master in full.
func MasterCheck(out io.Writer, masters []masterview.Health) {
	var text strings.Builder
	for _, h := range masters {
		fmt.Fprintf(&text, "\n%s  %s\n%s  %s\n", h.Name(), h.ConfigDir, words.Capitals(h.Status), h.Summary)
		writeFindings(&text, h.Findings)
	}
	top, data := WorstMaster(masters), ""
	if len(masters) > 1 {
		top.Summary = top.Name() + ": " + top.Summary
	} else if top.Ping > 0 {
		data = fmt.Sprintf(" | ping=%.6fs;;;0 connected=%d;;;0;%d pending=%d;;;0",
			top.Ping.Duration().Seconds(), top.Connected, top.Accepted, top.Pending)
	}
	fmt.Fprint(out, alert("SALTLINK "+words.Capitals(top.Status)+" - "+top.Summary), data, "\n",
		withoutBars(text.String()))
}

// TriageStatus is the worst of the minions. A master in trouble counts too, since it may be why none could be asked.
func TriageStatus(report triage.Report) link.Status {
	status := link.StatusOK
	if len(report.Minions) > 0 {
		status = Worst(report.Minions).Status
	}
	for _, h := range report.View.Masters {
		if h.Status.Rank() > max(status.Rank(), link.StatusWarning.Rank()) {
			status = h.Status
		}
	}
	if !report.View.Pinged && status.Rank() < link.StatusUnknown.Rank() {
		return link.StatusUnknown
	}
	return status
}

// Triage writes the minions that did not answer by their causes, each cause with the first of them in full.
func Triage(out io.Writer, report triage.Report) {
	var text strings.Builder
	for _, h := range report.View.Masters {
		if h.Status != link.StatusOK {
			fmt.Fprintf(&text, "\nMaster %s: %s  %s\n", h.Name(), words.Capitals(h.Status), h.Summary)
		}
	}
	for _, group := range report.Groups {
		ids := list.Map(group.Minions, func(s link.Snapshot) string { return s.ID })
		fmt.Fprintf(&text, "\n%s\n  %s\n", Group(group), fleet.Some(ids))
		writeExamples(&text, group)
	}
	for _, note := range report.View.Notes {
		if strings.Contains(note, masterview.PingFailed) {
			fmt.Fprintf(&text, "\nNote: %s\n", note)
		}
	}
	line := fmt.Sprintf("%d of %s did not answer", len(report.Minions),
		link.Count(len(report.View.Minions), "minion", "minions"))
	if len(report.Groups) > 0 {
		line += "; " + Group(report.Groups[0])
	}
	fmt.Fprint(out, "SALTLINK ", words.Capitals(TriageStatus(report)), " - ", withoutBars(line+".\n"+text.String()))
}

// writeExamples shows one minion of the group, but each host that was not reached: ssh fails in many ways.
func writeExamples(out io.Writer, group triage.Group) {
	const most = 20
	shown := group.Minions[:1]
	if group.Code == link.CodeHostUnreachable {
		shown = group.Minions[:min(most, len(group.Minions))]
	}
	for _, s := range shown {
		fmt.Fprintf(out, "  %s: %s\n", s.ID, s.Summary)
		if group.Code == "" {
			continue
		}
		for _, line := range s.Findings[0].Evidence {
			if !strings.Contains(s.Summary, line) {
				fmt.Fprintf(out, "    - %s\n", line)
			}
		}
	}
	if top := shown[0]; group.Code != "" {
		fmt.Fprintf(out, "  %s: %s\n", words.Remedy, top.Findings[0].Remedy)
		if top.Findings[0].Cure != nil && len(group.Minions) > 1 {
			fmt.Fprintln(out, "  For all of them: in `saltlink master`, press d, and then x on one.")
		}
	}
}
