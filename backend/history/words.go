package history

import (
	"cmp"
	"slices"
	"strings"

	"saltlink/backend/link"
)

// Describe says in a few words what an event was, without its time and kind.
func Describe(e link.Event) string {
	text := e.Detail
	switch {
	case e.Kind == link.EventFinding:
		text = string(e.Code) + ": " + e.Detail
	case e.Kind == link.EventAction:
	case e.Kind == link.EventConnected && e.To == "":
		text = "to a master that the log does not name"
	case e.From != "" && e.To != "" && e.From != e.To:
		text = e.From + " -> " + e.To
	case e.From != "" || e.To != "":
		text = cmp.Or(e.To, e.From)
	}
	return strings.TrimSpace(text + remarks(e))
}

func remarks(e link.Event) string {
	var words []string
	if e.Cause != "" && string(e.Cause) != string(e.Kind) {
		words = append(words, string(e.Cause))
	}
	if e.Gap > 0 {
		words = append(words, "gap "+e.Gap.String())
	}
	if e.Inferred {
		words = append(words, "inferred")
	}
	if len(words) == 0 {
		return ""
	}
	return " (" + strings.Join(words, ", ") + ")"
}

// Evidence lists the lines that an event came from or, for an action, its plan and outcome.
func Evidence(e link.Event) []string {
	if e.Record == nil {
		return e.Sources
	}
	lines := slices.Concat(e.Record.Consent.Evidence, e.Record.Plan.Steps)
	if result := e.Record.Result; result != nil {
		lines = append(lines, result.Message)
	}
	return lines
}

func describe(record *link.Record) string {
	if record == nil {
		return ""
	}
	text := string(record.Plan.Request.Action)
	if code := record.Plan.Request.Code; code != "" {
		text += " " + string(code)
	}
	if record.Plan.Request.Undo {
		text += " --undo"
	}
	text += " by " + link.AnswerOf(record.Consent.Guard).Word("the guard", record.Who, "")
	if record.Result == nil {
		return text + ": no outcome recorded"
	}
	return text + ": " + string(record.Result.Outcome)
}
