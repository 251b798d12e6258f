package fleet

import (
	"cmp"
	"fmt"
	"strings"

	"saltlink/backend/link"
)

// Name is the shortest name of a minion: its id, or its host while that is not known.
func Name(host, id string) string { return cmp.Or(id, host) }

// Some names the first few, and counts the rest: a, b, c and 37 more.
func Some(names []string) string { return link.Some(names) }

// Worst returns the worst outcome among the results.
func Worst(results []link.Result) link.Outcome {
	worst := link.Succeeded
	for _, result := range results {
		if result.Outcome.Rank() > worst.Rank() {
			worst = result.Outcome
		}
	}
	return worst
}

// Tally counts the results by outcome: 38 succeeded, 1 failed, 1 refused.
func Tally(results []link.Result) string {
	counts := map[link.Outcome]int{}
	for _, result := range results {
		counts[result.Outcome]++
	}
	var parts []string
	for _, outcome := range []link.Outcome{link.Succeeded, link.Failed, link.Unverified, link.Elsewhere, link.Refused} {
		if counts[outcome] > 0 {
			parts = append(parts, fmt.Sprint(counts[outcome], " ", outcome))
		}
	}
	return strings.Join(parts, ", ")
}
