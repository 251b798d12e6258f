package link

import (
	"fmt"
	"strings"
)

// Title says in a few words what the plan does.
func (p Plan) Title() string {
	switch request := p.Request; {
	case request.Action == Fix && request.Undo:
		return "undo the fix of " + string(request.Code)
	case request.Action == Fix:
		return "fix " + string(request.Code)
	case request.Action == Restart:
		return "restart"
	case request.Action == Reconnect:
		return "reconnect to " + p.To
	case request.Hold:
		p.Request.Hold = false
		return p.Title() + ", and hold"
	case p.To == "":
		return fmt.Sprintf("%s from %s to another master", request.Action, p.From)
	default:
		return fmt.Sprintf("%s from %s to %s", request.Action, p.From, p.To)
	}
}

// Unconsented says why the plan may not be applied with that consent, and is nil when it may.
func (p Plan) Unconsented(consent Consent) *Refusal {
	if p.Refusal != nil {
		return p.Refusal
	}
	var reasons, flags []string
	for _, risk := range p.Risks {
		if !risk.Optional && !consent.Accepts(risk.Name) {
			reasons, flags = append(reasons, risk.Why), append(flags, "--accept "+string(risk.Name))
		}
	}
	switch {
	case len(reasons) > 0:
		return &Refusal{
			Reason:  strings.Join(reasons, " "),
			Instead: fmt.Sprintf("To go on all the same, add %s.", strings.Join(flags, " ")),
		}
	case !consent.Confirmed:
		return &Refusal{Reason: "The plan was not confirmed.", Instead: "Confirm it on a terminal, or add --yes."}
	default:
		return nil
	}
}
