package drain

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"saltlink/backend/fleet"
	"saltlink/backend/link"
	"saltlink/internal/list"
)

// Away is a minion that a drain may have moved.
type Away struct {
	link.Minion
	// Home is the entry that it was drained from. It is empty where this master has no record of that.
	Home string
}

// PrepareReturn plans the way back for each minion that is away from its home, or is held. It changes nothing.
// It also counts those that need no move.
func PrepareReturn(ctx context.Context, minions []Away, request link.Request) (plan fleet.Plan, home []link.Result) {
	request.Action = link.Failback
	plan.Request = request
	type step struct {
		fleet.Member
		home *link.Result
	}
	for _, s := range list.MapAtOnce(atOnce, minions, func(m Away) step {
		seen, own := m.Check(ctx, link.Quick), request
		first := len(seen.Masters) == 0 || seen.Masters[0].Name == m.Home
		switch {
		case seen.AttachedTo == nil:
		case m.Home == "" && seen.Hold == nil, slices.Contains(seen.AttachedTo, m.Home):
			return step{home: &link.Result{ID: seen.ID, Outcome: link.Succeeded}}
		case m.Home != "" && !first:
			own.Action, own.To = link.Failover, m.Home
		}
		return step{Member: fleet.Member{Minion: m.Minion, Plan: m.Plan(ctx, own)}}
	}) {
		if s.home != nil {
			home = append(home, *s.home)
		} else {
			plan.Members = append(plan.Members, s.Member)
		}
	}
	return plan, home
}

// Pace fills in a drain's batches. A batch takes about as long whatever its size, so they are large,
// and only the first is small. The largest is what a standby authenticates within one batch, at ten a second.
func Pace(given fleet.Pace, minions int) fleet.Pace {
	if given.Batch == 0 {
		given.First = fleet.DefaultPace(minions).Batch
		given.Batch = min(atOnce, max(given.First, minions/4))
	}
	return given
}

// Ending says where the minions went, and who is left.
func Ending(results []link.Result, took time.Duration) string {
	went := map[string][]string{}
	var left []string
	for _, result := range results {
		if name := fleet.Name(result.Host, result.ID); result.Outcome == link.Succeeded {
			went[result.To] = append(went[result.To], name)
		} else {
			left = append(left, name)
		}
	}
	var text strings.Builder
	for _, to := range slices.SortedFunc(maps.Keys(went), func(a, b string) int {
		return cmp.Or(len(went[b])-len(went[a]), cmp.Compare(a, b))
	}) {
		fmt.Fprintf(&text, "%s went to %s: %s.\n", link.Count(len(went[to]), "minion", "minions"), to,
			fleet.Some(went[to]))
	}
	if len(left) > 0 {
		fmt.Fprintf(&text, "Not seen to move: %s. The same command goes on with them.\n", fleet.Some(left))
	}
	if len(went) > 0 {
		fmt.Fprintf(&text, "It took %s.\n", link.Span(took.Round(time.Second)))
	}
	return text.String()
}
