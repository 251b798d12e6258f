package printout

import (
	"fmt"
	"strings"

	"saltlink/backend/link"
	"saltlink/backend/masterview"
	"saltlink/backend/triage"
	"saltlink/backend/words"
	"saltlink/internal/list"
)

// Accepted is the table of a master's accepted minions.
func Accepted(minions []masterview.Minion) words.Table {
	table := words.Table{{"MINION", "STATE", "ADDRESS", "LAST DATA", "STARTS/MIN", "EVIDENCE"}}
	for _, m := range minions {
		state, _ := m.State()
		if state == "connected" && len(m.Masters()) > 0 {
			state = "on " + strings.Join(m.Masters(), ", ")
		}
		table = append(table, []string{m.ID, state, m.Place(), m.Heard.String(), m.Rate(), m.Why})
	}
	return table
}

// MasterView is all that a master shows.
func MasterView(view masterview.View) string {
	var text strings.Builder
	fmt.Fprintln(&text, view.Summary())
	for _, h := range view.Masters {
		if h.Status != link.StatusOK || len(view.Masters) > 1 {
			fmt.Fprintf(&text, "%s: %s  %s\n", h.Name(), words.Capitals(h.Status), h.Summary)
		}
		for _, finding := range h.Findings[min(1, len(h.Findings)):] {
			fmt.Fprintf(&text, "%s: %s  %s\n", h.Name(), words.Capitals(finding.Severity), finding.Summary)
		}
	}
	if len(view.Minions) > 0 && view.Running != link.No {
		fmt.Fprintln(&text)
		Accepted(view.Minions).Print(&text, nil)
	}
	section := func(title string, lines []string) {
		if len(lines) > 0 {
			fmt.Fprintf(&text, "\n%s\n  %s\n", title, strings.Join(lines, "\n  "))
		}
	}
	dead := list.Map(view.Dead, masterview.Socket.String)
	section("Sockets that no longer answer (`saltlink master drop` ends them):", dead)
	section("Pending keys:", view.Pending)
	section("Denied keys (another key is on file for the id):", view.Denied)
	section("Rejected keys:", view.Rejected)
	section("Notes:", view.Notes)
	return text.String()
}

// Cause is a finding's code as words. Without a code, the minion is well.
func Cause(code link.Code) string {
	if code == "" {
		return "healthy, on another master"
	}
	return strings.ReplaceAll(string(code), "-", " ")
}

// Group is the heading of the minions with one cause.
func Group(group triage.Group) string {
	return link.Count(len(group.Minions), "minion", "minions") + ": " + Cause(group.Code)
}
