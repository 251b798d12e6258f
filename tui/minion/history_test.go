package minion

import (
	"strings"
	"testing"

	"saltlink/backend/link"
)

func TestAnActionsPageNamesTheGuardAndItsUser(t *testing.T) {
	for guard, want := range map[bool]string{false: "Who root", true: "Who the guard, as root"} {
		lines := recordLines(&link.Record{Who: "root", Consent: link.Consent{Guard: guard}}, 80)
		if got := strings.Join(strings.Fields(lines[2].String()), " "); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
