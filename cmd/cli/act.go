package cli

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"saltlink/backend/fleet"
	"saltlink/backend/link"
)

// act plans an action on each minion that the flags name, and carries it out.
func (a *app) act(ctx context.Context, request link.Request, flags *consentFlags) error {
	if _, err := flags.consent(); err != nil {
		return err
	}
	return a.withMinions(ctx, func(minions []link.Minion) error {
		return a.carryOut(ctx, fleet.Prepare(ctx, minions, request), flags)
	})
}

// carryOut shows the plan, asks, runs it in batches, prints the results, and returns the exit code of the worst.
func (a *app) carryOut(ctx context.Context, plan fleet.Plan, flags *consentFlags) error {
	consent, err := flags.consent()
	if err != nil {
		return err
	}
	pace := flags.pace(len(plan.Ready()))
	writePlan(a.messages(), plan, consent, pace)
	if flags.dryRun {
		return a.printResults(plan.Rehearsed(consent), plan.Plans())
	}
	consent = a.ask(ctx, plan, consent)
	return a.printResults(plan.Run(ctx, consent, pace, func(news fleet.Progress) { a.printProgress(plan, news) }), nil)
}

func (a *app) printProgress(plan fleet.Plan, news fleet.Progress) {
	if news.Member == fleet.Whole {
		fmt.Fprintln(a.stderr, news.Text)
		return
	}
	own, several := plan.Members[news.Member].Plan, len(plan.Members) > 1
	switch {
	case news.Result == nil && !several:
		fmt.Fprintf(a.stderr, "  ... %s\n", news.Text)
	case news.Result == nil:
		fmt.Fprintf(a.stderr, "  ... %s: %s\n", nameOf(own.Host, own.ID), news.Text)
	case several && news.Result.Outcome != link.Refused:
		fmt.Fprintf(a.stderr, "  ... %s: %s\n", nameOf(own.Host, own.ID), news.Result.Outcome)
	}
}

// messages is where text for people goes: standard output, unless JSON has it.
func (a *app) messages() io.Writer {
	if a.json {
		return a.stderr
	}
	return a.stdout
}

// ask puts the question on a terminal, unless --yes has answered it. A risk is accepted by typing its name,
// and a plan for several minions by typing the action and their number.
func (a *app) ask(ctx context.Context, plan fleet.Plan, consent link.Consent) link.Consent {
	ready := len(plan.Ready())
	if consent.Confirmed || ready == 0 || !isTerminal(a.stdin) {
		return consent
	}
	answers := bufio.NewReader(a.stdin)
	for _, risk := range plan.Risks() {
		if consent.Accepts(risk.Name) {
			continue
		}
		question := fmt.Sprintf("Type %s to accept that risk, or press Enter to %s: ", risk.Name, link.AnswerOf(risk.Optional).Word("go on without it", "cancel", ""))
		if a.answer(ctx, answers, question) == string(risk.Name) {
			consent.Accept = append(consent.Accept, risk.Name)
		} else if !risk.Optional {
			return consent
		}
	}
	if ready == 1 {
		consent.Confirmed = slices.Contains([]string{"y", "yes"}, a.answer(ctx, answers, "Go ahead? [y/N] "))
	} else {
		consent.Confirmed = plan.Confirms(a.answer(ctx, answers, fmt.Sprintf("Type %q to go ahead: ", plan.Phrase())))
	}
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

// writePlan writes once what is the same for several minions. A refusal is left to its result.
func writePlan(out io.Writer, plan fleet.Plan, consent link.Consent, pace fleet.Pace) {
	for _, group := range plan.Groups() {
		if group.Plan.Refusal == nil {
			writeGroup(out, group)
		}
	}
	for _, risk := range plan.Risks() {
		fmt.Fprintf(out, "  Risk %s%s: %s\n", risk.Name, link.AnswerOf(consent.Accepts(risk.Name)).Word(" (accepted)", "", ""), risk.Why)
	}
	ready := len(plan.Ready())
	if refused := len(plan.Members) - ready; ready > 0 && refused > 0 {
		fmt.Fprintf(out, "%s left out:\n", link.Count(refused, "minion is", "minions are"))
		for _, group := range plan.Groups() {
			if group.Plan.Refusal != nil {
				fmt.Fprintf(out, "  %s: %s\n", fleet.Some(group.Names), group.Plan.Refusal.Reason)
			}
		}
	}
	if ready > 1 {
		fmt.Fprintln(out, pace.Describe(ready))
	}
}

func writeGroup(out io.Writer, group fleet.Group) {
	plan := group.Plan
	if len(group.Names) == 1 {
		fmt.Fprintf(out, "%s: %s\n", nameOf(plan.Host, plan.ID), plan.Title())
	} else {
		fmt.Fprintf(out, "%d minions: %s\n  %s\n  As rehearsed on %s:\n", len(group.Names), plan.Title(), strings.Join(group.Names, " "), group.Names[0])
	}
	for _, step := range plan.Steps {
		fmt.Fprintf(out, "  - %s\n", step)
	}
	if plan.Change != nil {
		fmt.Fprintf(out, "\n    %s\n    %s\n\n", plan.Change.Path, strings.Join(plan.Change.Diff, "\n    "))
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
	} else {
		writeResults(a.stdout, results, dryPlans != nil)
	}
	return exit(slices.Index([]link.Outcome{link.Succeeded, link.Refused, link.Failed, link.Unverified, link.Elsewhere}, fleet.Worst(results)))
}

func writeResults(out io.Writer, results []link.Result, dry bool) {
	for _, result := range results {
		word := strings.ToUpper(string(result.Outcome)) + "  "
		if dry && result.Outcome == link.Succeeded {
			word = ""
		}
		fmt.Fprintf(out, "%s%s: %s\n", word, nameOf(result.Host, result.ID), result.Message)
	}
	if len(results) > 1 && !dry {
		fmt.Fprintln(out, fleet.Tally(results))
	}
}
