// Package fleet treats many minions as one: a plan for all of them, its run in batches,
// and what they say of each master.
package fleet

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"saltlink/backend/link"
	"saltlink/internal/list"
)

// atOnce bounds the minions that rehearse side by side. Each rehearsal costs every master a sign-in.
const atOnce = 16

// Member is one minion with its part of the plan.
type Member struct {
	Minion link.Minion
	Plan   link.Plan
}

// Plan is one request, planned on every minion. It may be built from plans that were made elsewhere.
type Plan struct {
	Request link.Request
	Members []Member
}

// Prepare rehearses the request on each minion, and changes nothing.
// No action applies to a syndic, so one counts only where no minion is named with it.
func Prepare(ctx context.Context, minions []link.Minion, request link.Request) Plan {
	all := list.MapAtOnce(atOnce, minions, func(m link.Minion) Member { return Member{m, m.Plan(ctx, request)} })
	if others := list.Where(all, func(m Member) bool { return m.Plan.Kind != link.KindSyndic }); len(others) > 0 {
		all = others
	}
	return Plan{request, all}
}

// Plans lists each minion's plan, refused or not.
func (p Plan) Plans() []link.Plan {
	return list.Map(p.Members, func(m Member) link.Plan { return m.Plan })
}

// Ready lists the plans that are not refused.
func (p Plan) Ready() []link.Plan {
	return slices.DeleteFunc(p.Plans(), func(plan link.Plan) bool { return plan.Refusal != nil })
}

// Split parts the minions that can go ahead from those whose plan is refused.
func (p Plan) Split() (ready, refused Plan) {
	ready.Request, refused.Request = p.Request, p.Request
	for _, member := range p.Members {
		if member.Plan.Refusal == nil {
			ready.Members = append(ready.Members, member)
		} else {
			refused.Members = append(refused.Members, member)
		}
	}
	return ready, refused
}

// Risks lists each risk once, with whom it arises for. It is optional only if it is so for all of them.
func (p Plan) Risks() []link.Risk {
	var risks []link.Risk
	bearers := map[link.RiskName][]string{}
	for _, plan := range p.Ready() {
		for _, risk := range plan.Risks {
			bearers[risk.Name] = append(bearers[risk.Name], Name(plan.Host, plan.ID))
			if at := slices.IndexFunc(risks, func(r link.Risk) bool { return r.Name == risk.Name }); at < 0 {
				risks = append(risks, risk)
			} else {
				risks[at].Optional = risks[at].Optional && risk.Optional
			}
		}
	}
	for i, risk := range risks {
		if len(p.Members) > 1 {
			risks[i].Why = fmt.Sprintf("For %s. On %s: %s", Some(bearers[risk.Name]), bearers[risk.Name][0], risk.Why)
		}
	}
	return risks
}

// Group is the minions for which the plan says the same.
type Group struct {
	// Plan is that of the first of them.
	Plan  link.Plan
	Names []string
	// Busy names those on which jobs run.
	Busy []string
}

// Groups puts minions with the same way, edit or refusal together. The refused come last.
func (p Plan) Groups() []Group {
	var groups []Group
	places := map[string]int{}
	ready, refused := p.Split()
	for _, plan := range append(ready.Plans(), refused.Plans()...) {
		key := fmt.Sprint(plan.Title(), plan.Route, plan.Change)
		if plan.Refusal != nil {
			key = plan.Refusal.String()
		}
		if _, known := places[key]; !known {
			places[key], groups = len(groups), append(groups, Group{Plan: plan})
		}
		group, name := &groups[places[key]], Name(plan.Host, plan.ID)
		if group.Names = append(group.Names, name); len(plan.Jobs) > 0 {
			group.Busy = append(group.Busy, name)
		}
	}
	return groups
}

// Rehearsed gives the results of a dry run: for each minion, whether the plan would go ahead once confirmed.
func (p Plan) Rehearsed(consent link.Consent) []link.Result {
	consent.Confirmed = true
	return list.Map(p.Plans(), func(plan link.Plan) link.Result {
		if refusal := plan.Unconsented(consent); refusal != nil {
			return plan.Result(link.Refused, refusal.String())
		}
		return plan.Result(link.Succeeded, "Dry run: the plan can be applied. Nothing was changed.")
	})
}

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
