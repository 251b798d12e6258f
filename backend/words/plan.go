package words

import (
	"fmt"
	"strings"

	"saltlink/backend/fleet"
	"saltlink/backend/link"
)

// Plan says once what is the same for several minions. Where none can go ahead, the results give the refusals.
func Plan(plan fleet.Plan, consent link.Consent, pace fleet.Pace) string {
	ready, refused := plan.Split()
	if len(ready.Members) == 0 {
		return ""
	}
	var text string
	for _, group := range ready.Groups() {
		text += groupPlan(group)
	}
	text += risks(plan.Risks(), consent)
	if count := len(refused.Members); count > 0 {
		text += link.Count(count, "minion is", "minions are") + " left out:\n"
	}
	for _, group := range refused.Groups() {
		text += fmt.Sprintf("  %s: %s\n", fleet.Some(group.Names), group.Plan.Refusal.Reason)
	}
	if count := len(ready.Members); count > 1 {
		text += pace.Describe(count) + "\n"
	}
	return text
}

// Group counts the minions that share a plan, and says what it does.
func Group(group fleet.Group) string {
	return link.Count(len(group.Names), "minion", "minions") + ": " + group.Plan.Title()
}

// Busy names the minions of a group that run jobs.
func Busy(group fleet.Group) string {
	return "Jobs run now on " + fleet.Some(group.Busy) + ". Each result names the jobs whose return is at risk."
}

func groupPlan(group fleet.Group) string {
	plan, names := group.Plan, group.Names
	text := Minion(plan.Host, plan.ID) + ": " + plan.Title() + "\n"
	if len(names) > 1 {
		text = fmt.Sprintf("%s\n  %s\n  As tested on %s:\n", Group(group), strings.Join(names, " "), names[0])
	}
	text += steps(plan)
	if len(names) > 1 && len(group.Busy) > 0 {
		text += "  - " + Busy(group) + "\n"
	}
	if plan.Change != nil {
		text += fmt.Sprintf("\n    %s\n    %s\n\n", plan.Change.Path, strings.Join(plan.Change.Diff, "\n    "))
	}
	return text
}

// Drop is the plan to end a master's sockets to one address.
func Drop(plan link.Plan) string {
	return plan.Host + " no longer answers:\n" + steps(plan) + risks(plan.Risks, link.Consent{})
}

func steps(plan link.Plan) (text string) {
	for _, step := range plan.Steps {
		text += "  - " + step + "\n"
	}
	return text
}

func risks(all []link.Risk, consent link.Consent) (text string) {
	for _, risk := range all {
		name := string(risk.Name)
		if consent.Accepts(risk.Name) {
			name += " (accepted)"
		}
		text += "  Risk " + name + ": " + risk.Why + "\n"
	}
	return text
}

// Progress is the line for news of a run. It is empty where the results will say as much.
func Progress(plan fleet.Plan, news fleet.Progress) string {
	several := len(plan.Members) > 1
	switch {
	case news.Member == fleet.Whole:
		return news.Text + "\n"
	case news.Result == nil && !several:
		return "  ... " + news.Text + "\n"
	case news.Result != nil && (!several || news.Result.Outcome == link.Refused):
		return ""
	case news.Result != nil:
		news.Text = string(news.Result.Outcome)
	}
	return "  ... " + Step(plan, news) + "\n"
}

// Step names the minion that the news is of, before its text.
func Step(plan fleet.Plan, news fleet.Progress) string {
	own := plan.Members[news.Member].Plan
	return Minion(own.Host, own.ID) + ": " + news.Text
}

// Result names the minion before its message.
func Result(result link.Result) string { return Minion(result.Host, result.ID) + ": " + result.Message }

// Results gives a line for each result, and counts several by outcome. A dry run claims no success.
func Results(results []link.Result, dryRun bool) string {
	var text strings.Builder
	for _, result := range results {
		if !dryRun || result.Outcome != link.Succeeded {
			text.WriteString(Capitals(result.Outcome) + "  ")
		}
		text.WriteString(Result(result) + "\n")
	}
	if len(results) > 1 && !dryRun {
		text.WriteString(fleet.Tally(results) + "\n")
	}
	return text.String()
}
