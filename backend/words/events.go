package words

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"saltlink/backend/link"
)

// Event says in a few words what an event was, without its time and kind.
func Event(e link.Event) string {
	text := e.Detail
	switch {
	case e.Kind == link.EventFinding:
		text = string(e.Code) + Labelled(" of ", e.Minion) + ": " + e.Detail
	case e.Kind == link.EventAuthenticated:
		text = e.Minion
	case e.Kind == link.EventAction:
	case e.Kind == link.EventConnected && e.To == "":
		text = "to a master that the log does not name"
	case e.From != "" || e.To != "":
		text = Route(e.From, "->", e.To)
	}
	return strings.TrimSpace(text + Remarks(e))
}

// Route writes where a minion went from and to, or its one master.
func Route(from, arrow, to string) string {
	if from == "" || to == "" || from == to {
		return cmp.Or(to, from)
	}
	return from + " " + arrow + " " + to
}

// Remarks gives the cause and the gap in brackets, to follow an event's text.
func Remarks(e link.Event) string {
	if parts := remarks(e); len(parts) > 0 {
		return " (" + strings.Join(parts, ", ") + ")"
	}
	return ""
}

func remarks(e link.Event, details ...string) []string {
	var parts []string
	if string(e.Cause) != string(e.Kind) {
		parts = append(parts, string(e.Cause))
	}
	if parts = append(parts, details...); e.Gap > 0 {
		parts = append(parts, "gap "+e.Gap.String())
	}
	switch {
	case e.Until != nil && e.At.IsZero():
		parts = append(parts, "over")
	case e.Until != nil && e.Inferred:
		parts = append(parts, "last seen "+Later(e.At, *e.Until))
	case e.Until != nil:
		parts = append(parts, "until "+Later(e.At, *e.Until))
	case e.Inferred:
		parts = append(parts, "inferred")
	}
	return Present(parts...)
}

// Later writes a time that follows another, in the zone of that one, and with a date only if it is another day's.
func Later(first, then time.Time) string {
	if then = then.In(first.Location()); then.Format(time.DateOnly) == first.Format(time.DateOnly) {
		return then.Format(time.TimeOnly)
	}
	return then.Format(time.DateTime)
}

// Why lists the parts of an event's text for a view that shows its masters apart.
// What a narrow window must not cut off comes first: a finding's code, and an action's outcome.
func Why(e link.Event) []string {
	if e.Record == nil || e.Record.Result == nil {
		return remarks(e, string(e.Code), e.Detail)
	}
	request := e.Record.Plan.Request
	what := string(request.Action)
	if request.Undo {
		what = "undo"
	}
	return remarks(e, what+" "+string(e.Record.Result.Outcome), string(request.Code), "by "+Actor(*e.Record))
}

// Action says what was asked for, by whom, and how it ended.
func Action(record link.Record) string {
	request, outcome := record.Plan.Request, "no outcome recorded"
	text := string(request.Action) + Labelled(" ", string(request.Code))
	if request.Undo {
		text += " --undo"
	}
	if record.Result != nil {
		outcome = string(record.Result.Outcome)
	}
	return text + " by " + Actor(record) + ": " + outcome
}

// Actor names who decided on an action. The guard runs as a user, who did not.
func Actor(record link.Record) string {
	if record.Consent.Guard {
		return "the guard"
	}
	return record.Who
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
