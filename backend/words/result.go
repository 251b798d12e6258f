package words

import (
	"strings"

	"saltlink/backend/fleet"
	"saltlink/backend/link"
)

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
