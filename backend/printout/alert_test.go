package printout

import (
	"strings"
	"testing"
)

func TestAFirstLineFitsAnAlert(t *testing.T) {
	const lead = "SALTLINK CRITICAL - "
	long := strings.Repeat("word ", 30) + "end."
	for summary, want := range map[string]string{
		"The minion is not running. It exits.":          "The minion is not running. It exits.",
		"The minion receives no jobs. " + long:          "The minion receives no jobs.",
		"m1.example.com does not answer (" + long + ")": "m1.example.com does not answer.",
		"m1: " + long: "m1: " + strings.TrimSpace(strings.Repeat("word ", 14)) + "...",
	} {
		if got := alert(lead + summary); got != lead+want {
			t.Errorf("got %q, want %q", got, lead+want)
		}
	}
}
