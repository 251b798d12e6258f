package printout

import (
	"encoding/csv"
	"fmt"
	"io"
	"slices"
	"strings"

	"saltlink/backend/fleet"
	"saltlink/backend/link"
	"saltlink/internal/list"
)

func writeAudit(out io.Writer, snapshots []link.Snapshot) {
	audit := fleet.AuditOf(snapshots)
	if len(audit.Causes) > 0 {
		fmt.Fprintln(out, "\nFindings by cause:")
		writeGroups(out, audit.Causes)
	}
	for _, d := range audit.Differences {
		fmt.Fprintf(out, "\nThe minions differ in %s:\n", d.Setting)
		writeGroups(out, d.Values)
	}
	writeSharedMasters(out, snapshots)
	for i, loss := range audit.Losses {
		if i == 0 {
			fmt.Fprintln(out)
		}
		if len(loss.Stranded) == 0 {
			fmt.Fprintf(out, "If %s is lost, no minion is known to be left without a master.\n", loss.Master)
			continue
		}
		fmt.Fprintf(out, "These would not survive the loss of %s:\n", loss.Master)
		writeGroups(out, loss.Stranded)
	}
	if slices.ContainsFunc(snapshots, func(s link.Snapshot) bool {
		return slices.ContainsFunc(s.Masters, func(m link.Master) bool {
			return m.State == link.Standby && m.Key == ""
		})
	}) {
		fmt.Fprintln(out, "It is not tested whether the standby masters accept the minions' keys. Add --deep for that.")
	}
}

func writeGroups(out io.Writer, groups []fleet.Share) {
	for _, g := range groups {
		fmt.Fprintf(out, "  %s: %s (%s)\n", link.Count(len(g.Minions), "minion", "minions"), g.Value,
			link.Some(g.Minions))
	}
}

// CSV writes a row for each minion.
func CSV(out io.Writer, snapshots []link.Snapshot) {
	rows := csv.NewWriter(out)
	defer rows.Flush()
	_ = rows.Write([]string{
		"id", "host", "status", "summary", "findings", "attached_to", "masters", "would_not_survive", "salt_version",
		"mode", "transport", "os",
	})
	for _, s := range snapshots {
		masters := fleet.MasterNames(&s)
		needed := list.Where(masters, func(master string) bool { return fleet.WhyStranded(&s, master) != "" })
		_ = rows.Write(list.Map([]string{
			s.ID, s.Host, string(s.Status), s.Summary, strings.Join(fleet.Faults(&s), " "),
			strings.Join(s.AttachedTo, " "), strings.Join(masters, " "), strings.Join(needed, " "), s.SaltVersion,
			string(s.Mode), s.Transport, s.OS,
		}, noFormula))
	}
}

// noFormula keeps a spreadsheet from running a cell, also one that parts cells at semicolons.
func noFormula(cell string) string {
	parts := strings.Split(cell, ";")
	for i, part := range parts {
		if text := strings.TrimLeft(part, " \""); text != "" && strings.ContainsAny(text[:1], "=+-@\t\r") {
			parts[i] = "'" + part
		}
	}
	return strings.Join(parts, ";")
}
