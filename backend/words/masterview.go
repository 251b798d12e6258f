package words

import (
	"fmt"
	"strings"

	"saltlink/backend/link"
	"saltlink/backend/masterview"
	"saltlink/internal/list"
)

// Accepted is the table of a master's accepted minions.
func Accepted(minions []masterview.Minion) Table {
	table := Table{{"MINION", "LINK", "ADDRESS", "HEARD", "STARTS/MIN", "EVIDENCE"}}
	for _, m := range minions {
		state, _ := m.State()
		table = append(table, []string{m.ID, state, m.Place(), m.Heard.String(), m.Rate(), m.Why})
	}
	return table
}

// MasterView is all that a master shows.
func MasterView(view masterview.View) string {
	var text strings.Builder
	fmt.Fprintln(&text, view.Summary())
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
