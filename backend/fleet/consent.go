package fleet

import (
	"fmt"
	"slices"
	"strings"

	"saltlink/backend/link"
)

// NeedsPhrase tells that the plan changes several minions, so that a yes is not enough to confirm it.
func (p Plan) NeedsPhrase() bool { return len(p.Ready()) > 1 }

// Phrase is what the operator types to confirm the plan. It holds the count, so that it cannot be typed from habit.
func (p Plan) Phrase() string { return fmt.Sprint(p.Request.Action, " ", len(p.Ready())) }

// Confirms tells whether the typed text is the phrase, in any spacing or letter case.
func (p Plan) Confirms(typed string) bool {
	return strings.EqualFold(strings.Join(strings.Fields(typed), " "), p.Phrase())
}

// Ask completes a consent by asking for each risk by its name, and then for the whole plan.
// It asks nothing where the plan is confirmed already, or no minion can go ahead.
func (p Plan) Ask(consent link.Consent, ask func(question string) string) link.Consent {
	if consent.Confirmed || len(p.Ready()) == 0 {
		return consent
	}
	answer := func(question string) string { return strings.ToLower(strings.TrimSpace(ask(question))) }
	for _, risk := range p.Risks() {
		otherwise := "cancel"
		if risk.Optional {
			otherwise = "go on without it"
		}
		question := fmt.Sprintf("Type %s to accept that risk, or press Enter to %s: ", risk.Name, otherwise)
		switch {
		case consent.Accepts(risk.Name):
		case answer(question) == string(risk.Name):
			consent.Accept = append(consent.Accept, risk.Name)
		case !risk.Optional:
			return consent
		}
	}
	if p.NeedsPhrase() {
		consent.Confirmed = p.Confirms(answer(fmt.Sprintf("Type %q to go ahead: ", p.Phrase())))
	} else {
		consent.Confirmed = slices.Contains([]string{"y", "yes"}, answer("Go ahead? [y/N] "))
	}
	return consent
}
