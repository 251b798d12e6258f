package cli

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"saltlink/backend/link"
)

// act plans an action on each minion, asks, applies it to one minion after another, and stops at the first that goes wrong.
func (a *app) act(ctx context.Context, request link.Request, flags *consentFlags) error {
	consent, err := flags.consent()
	if err != nil {
		return err
	}
	return a.withMinions(ctx, func(minions []link.Minion) error {
		plans := each(minions, func(minion link.Minion) link.Plan { return minion.Plan(ctx, request) })
		for _, plan := range plans {
			writePlan(a.messages(), plan, consent)
		}
		if flags.dryRun {
			return a.printResults(each(plans, func(plan link.Plan) link.Result { return rehearsed(plan, consent) }), plans)
		}
		consent = a.ask(ctx, plans, consent)
		var results []link.Result
		for i, plan := range plans {
			if slices.ContainsFunc(results, func(r link.Result) bool { return r.Outcome.Rank() > link.Refused.Rank() }) {
				plan.Refusal = &link.Refusal{Reason: "Not tried: the action went wrong on an earlier minion."}
			}
			results = append(results, minions[i].Apply(ctx, plan, consent, func(step link.Step) { fmt.Fprintf(a.stderr, "  ... %s\n", step.Text) }))
		}
		return a.printResults(results, nil)
	})
}

// messages is where text for people goes: standard output, unless JSON has it.
func (a *app) messages() io.Writer {
	if a.json {
		return a.stderr
	}
	return a.stdout
}

// rehearsed is the result of a dry run: whether the same command line, confirmed, would go ahead.
func rehearsed(plan link.Plan, consent link.Consent) link.Result {
	consent.Confirmed = true
	if refusal := plan.Unconsented(consent); refusal != nil {
		return plan.Result(link.Refused, refusal.String())
	}
	return plan.Result(link.Succeeded, "Dry run: the plan can be applied. Nothing was changed.")
}

// ask puts the question on a terminal, unless --yes has answered it. A risk is accepted by typing its name.
func (a *app) ask(ctx context.Context, plans []link.Plan, consent link.Consent) link.Consent {
	plans = slices.DeleteFunc(slices.Clone(plans), func(plan link.Plan) bool { return plan.Refusal != nil })
	if consent.Confirmed || len(plans) == 0 || !isTerminal(a.stdin) {
		return consent
	}
	answers := bufio.NewReader(a.stdin)
	asked := slices.Clone(consent.Accept)
	for _, plan := range plans {
		for _, risk := range plan.Risks {
			if slices.Contains(asked, risk.Name) {
				continue
			}
			asked = append(asked, risk.Name)
			question := fmt.Sprintf("Type %s to accept that risk, or press Enter to %s: ", risk.Name, link.AnswerOf(risk.Optional).Word("go on without it", "cancel", ""))
			if a.answer(ctx, answers, question) == string(risk.Name) {
				consent.Accept = append(consent.Accept, risk.Name)
			} else if !risk.Optional {
				return consent
			}
		}
	}
	consent.Confirmed = slices.Contains([]string{"y", "yes"}, a.answer(ctx, answers, "Go ahead? [y/N] "))
	return consent
}

func (a *app) answer(ctx context.Context, answers *bufio.Reader, question string) string {
	if ctx.Err() != nil {
		return ""
	}
	fmt.Fprint(a.stderr, question)
	typed := make(chan string, 1)
	go func() {
		line, _ := answers.ReadString('\n')
		typed <- line
	}()
	select {
	case line := <-typed:
		return strings.ToLower(strings.TrimSpace(line))
	case <-ctx.Done():
		fmt.Fprintln(a.stderr)
		return ""
	}
}

func writePlan(out io.Writer, plan link.Plan, consent link.Consent) {
	if plan.Refusal != nil {
		return // its result says why
	}
	fmt.Fprintf(out, "%s: %s\n", nameOf(plan.Host, plan.ID), plan.Title())
	for _, step := range plan.Steps {
		fmt.Fprintf(out, "  - %s\n", step)
	}
	if plan.Change != nil {
		fmt.Fprintf(out, "\n    %s\n    %s\n\n", plan.Change.Path, strings.Join(plan.Change.Diff, "\n    "))
	}
	for _, risk := range plan.Risks {
		fmt.Fprintf(out, "  Risk %s%s: %s\n", risk.Name, link.AnswerOf(consent.Accepts(risk.Name)).Word(" (accepted)", "", ""), risk.Why)
	}
}

// printResults writes the results, with the plans of a dry run, and returns the exit code of the worst.
func (a *app) printResults(results []link.Result, dryPlans []link.Plan) error {
	if a.json {
		// The exit code is the outcome, whether or not anyone reads the text.
		_ = a.printJSON(struct {
			Schema  int           `json:"schema"`
			Results []link.Result `json:"results"`
			DryRun  bool          `json:"dry_run,omitempty"`
			Plans   []link.Plan   `json:"plans,omitempty"`
		}{link.Schema, link.List(results), dryPlans != nil, dryPlans})
	}
	outcome := link.Succeeded
	for _, result := range results {
		word := strings.ToUpper(string(result.Outcome)) + "  "
		if dryPlans != nil && result.Outcome == link.Succeeded {
			word = ""
		}
		if !a.json {
			fmt.Fprintf(a.stdout, "%s%s: %s\n", word, nameOf(result.Host, result.ID), result.Message)
		}
		if result.Outcome.Rank() > outcome.Rank() {
			outcome = result.Outcome
		}
	}
	return exit(slices.Index([]link.Outcome{link.Succeeded, link.Refused, link.Failed, link.Unverified, link.Elsewhere}, outcome))
}
