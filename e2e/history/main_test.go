//go:build linux

// Package history tests the timeline, the store and the report with the built saltlink, on saved logs and on real Salt.
package history

import (
	"encoding/json"
	"strings"
	"testing"

	"saltlink/backend/link"
	"saltlink/e2e/lab"
	"saltlink/e2e/terminal"
)

func TestMain(m *testing.M) { lab.Main(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func succeed(t *testing.T, result lab.Result) lab.Result {
	t.Helper()
	if result.Code != 0 {
		t.Fatal(result)
	}
	return result
}

func eventsOf(t *testing.T, minion *lab.Minion, args ...string) []link.Event {
	t.Helper()
	var document struct{ Events []link.Event }
	must(0, json.Unmarshal([]byte(succeed(t,
		minion.Saltlink(append([]string{"history", "--json"}, args...)...)).Stdout), &document))
	return document.Events
}

// moves writes the losses and switches in short, such as "lost m1; failover m1>m2".
func moves(events []link.Event) string {
	var words []string
	for _, e := range events {
		if e.Kind == link.EventLost || e.Kind.IsSwitch() {
			words = append(words, string(e.Kind)+" "+strings.Trim(e.From+">"+e.To, ">"))
		}
	}
	return strings.ReplaceAll(strings.Join(words, "; "), ".example.com", "")
}

func wantMoves(t *testing.T, when string, minion *lab.Minion, wanted string, args ...string) {
	t.Helper()
	if got := moves(eventsOf(t, minion, args...)); got != wanted {
		t.Fatalf("%s:\n got %s\nwant %s\n%s", when, got, wanted, minion.Saltlink("history", "--sources"))
	}
}

func last(events []link.Event, kind link.EventKind) (found link.Event) {
	for _, e := range events {
		if e.Kind == kind {
			found = e
		}
	}
	return found
}

func openHistoryView(t *testing.T, minion *lab.Minion, args ...string) *terminal.Terminal {
	t.Helper()
	term := terminal.Start(t, minion.Command(args...), 120, 40)
	term.Wait(minion.ID)
	term.Type("3")
	return term
}

func quit(t *testing.T, term *terminal.Terminal) {
	t.Helper()
	term.Type("q")
	if code := term.Exit(); code != 0 {
		t.Fatalf("the console ended with %d:\n%s", code, term.Screen())
	}
}
