package link

import (
	"encoding/json"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestCleanKeepsTheTextAndDropsWhatSteersATerminal(t *testing.T) {
	for text, want := range map[string]string{
		"web01 日本":                   "web01 日本",
		"a\x1b[31mred\x1b[0m":        "ared",
		"a\x1b]52;c;ZXZpbA==\x07b":   "ab",
		"two\r\nlines\tand a tab":    "two  lines and a tab",
		"\u202eright to left\u009b2": "right to left2",
		"caf\xe9":                    "caf\uFFFD",
	} {
		if got := Clean(text); got != want {
			t.Errorf("Clean(%q) = %q, want %q", text, got, want)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		pieces := rapid.SliceOf(rapid.SampledFrom([]string{
			"\x1b", "[", "]", "P", "\x9b", "\xc2", "\u009d", "\a", "m", "é", "\n", "\x00",
		})).Draw(t, "pieces")
		if got := Clean(strings.Join(pieces, "")); !utf8.ValidString(got) ||
			strings.ContainsFunc(got, unicode.IsControl) {
			t.Fatalf("got %q", got)
		}
	})
}

func TestScrubReachesEveryStringAndLeavesTheOriginal(t *testing.T) {
	const bad = "a\x1b[2Jb"
	dirty := Snapshot{
		ID: bad, Blocked: map[Action]string{bad: bad},
		Findings: []Finding{{Evidence: []string{bad}, Cure: &Request{To: bad}}},
	}
	clean, _ := json.Marshal(Scrub(dirty))
	original, _ := json.Marshal(dirty)
	if strings.Count(string(clean), `"ab"`) != 5 || strings.Count(string(original), `\u001b`) != 5 {
		t.Errorf("got %s from %s", clean, original)
	}
}

func TestWhatIsNotKnownIsNull(t *testing.T) {
	for _, c := range []struct {
		value any
		want  []string
	}{
		{Snapshot{}, []string{`"id":null`, `"mode":null`, `"attached_to":null`, `"masters":[]`, `"findings":[]`}},
		{Master{}, []string{`"answers":null`, `"key":null`, `"remote_end":null`, `"ping_ms":null`}},
		{Master{Answers: No, Ping: Millis(1500 * time.Microsecond)}, []string{`"answers":false`, `"ping_ms":1.5`}},
		{Finding{}, []string{`"master":null`, `"evidence":[]`}},
		{Result{}, []string{`"from":null`, `"risks":[]`}},
		{Event{}, []string{`"at":null`, `"inferred":false`}},
	} {
		text, _ := json.Marshal(c.value)
		for _, want := range c.want {
			if !strings.Contains(string(text), want) {
				t.Errorf("want %s in %s", want, text)
			}
		}
	}
}

func TestYesAcceptsNoRisk(t *testing.T) {
	plan := Plan{Risks: []Risk{{Name: RiskRandomOrder}, {Name: RiskRestart, Optional: true}}}
	if refusal := plan.Unconsented(Consent{Confirmed: true}); refusal == nil ||
		!strings.HasSuffix(refusal.Instead, "add --accept random-order.") {
		t.Errorf("got %v", refusal)
	}
	if plan.Unconsented(Consent{Accept: RiskNames()}) == nil {
		t.Error("accepting risks confirms nothing")
	}
	if refusal := plan.Unconsented(Consent{
		Confirmed: true, Accept: []RiskName{RiskRandomOrder, RiskWillFailBack},
	}); refusal != nil {
		t.Errorf("got %v", refusal)
	}
}
