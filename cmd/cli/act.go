package cli

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"slices"

	"saltlink/backend/fleet"
	"saltlink/backend/link"
	"saltlink/backend/words"
)

// outcomeExits lists the outcomes by their exit codes.
var outcomeExits = []link.Outcome{link.Succeeded, link.Refused, link.Failed, link.Unverified, link.Elsewhere}

func (a *app) carryOut(ctx context.Context, plan fleet.Plan, flags *consentFlags) error {
	pace := flags.pace.For(len(plan.Ready()))
	fmt.Fprint(a.messages(), words.Plan(plan, flags.consent, pace))
	if flags.dryRun {
		return a.printResults(plan.Rehearsed(flags.consent), plan.Plans())
	}
	progress := func(news fleet.Progress) { fmt.Fprint(a.stderr, words.Progress(plan, news)) }
	return a.printResults(plan.Run(ctx, a.ask(ctx, plan, flags.consent), pace, progress), nil)
}

// messages is where text for people goes.
func (a *app) messages() io.Writer {
	if a.json {
		return a.stderr
	}
	return a.stdout
}

func (a *app) ask(ctx context.Context, plan fleet.Plan, consent link.Consent) link.Consent {
	if !isTerminal(a.stdin) {
		return consent
	}
	answers := bufio.NewReader(a.stdin)
	return plan.Ask(consent, func(question string) string {
		if ctx.Err() != nil {
			return ""
		}
		fmt.Fprint(a.stderr, question)
		line, err := unlessEnded(ctx, func() (string, error) { return answers.ReadString('\n') })
		if err != nil && ctx.Err() != nil {
			fmt.Fprintln(a.stderr)
		}
		return line
	})
}

// printResults returns the exit code of the worst.
func (a *app) printResults(results []link.Result, dryPlans []link.Plan) error {
	if a.json {
		// The exit code is the outcome, whether or not anyone reads the text.
		_ = a.printJSON(struct {
			Schema  int           `json:"schema"`
			Results []link.Result `json:"results"`
			DryRun  bool          `json:"dry_run,omitempty"`
			Plans   []link.Plan   `json:"plans,omitempty"`
		}{link.Schema, link.List(results), dryPlans != nil, dryPlans})
	} else {
		fmt.Fprint(a.stdout, words.Results(results, dryPlans != nil))
	}
	return exit(slices.Index(outcomeExits, fleet.Worst(results)))
}
