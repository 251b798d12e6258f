package fleet

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"saltlink/backend/internal/wait"
	"saltlink/backend/link"
	"saltlink/internal/list"
)

// recordGrace is how long the refusals of a run that was stopped may still take to reach the history.
const recordGrace = 3 * time.Second

// Pace is how fast a plan goes through its minions.
type Pace struct {
	// Batch is how many minions act side by side. Less than one means one.
	Batch int
	// First, where set, is the size of the first batch, so that a mistake hits few.
	First int
	// Pause is the rest between batches, in which a master deals with the start events of the last.
	Pause time.Duration
}

// DefaultPace moves a tenth of the minions at a time, and at most ten.
func DefaultPace(minions int) Pace {
	return Pace{Batch: min(10, max(1, minions/10)), Pause: 2 * time.Second}
}

// For gives a pace with no batch size the default one for that many minions.
func (p Pace) For(minions int) Pace {
	p.Batch = cmp.Or(p.Batch, DefaultPace(minions).Batch)
	return p
}

// Describe says how that many minions will be gone through.
func (p Pace) Describe(minions int) string {
	size := max(1, p.Batch)
	if p.First > 0 && p.First < min(size, minions) {
		return fmt.Sprintf("%d minions: first %d, then batches of %d, %s apart, "+
			"stopping after the first batch in which one goes wrong.", minions, p.First, size, link.Span(p.Pause))
	}
	if minions <= size {
		return link.Count(minions, "minion", "minions") + " in one batch."
	}
	return fmt.Sprintf("%d minions in %d batches of %d, %s apart, "+
		"stopping after the first batch in which one goes wrong.", minions, (minions+size-1)/size, size,
		link.Span(p.Pause))
}

func (p Pace) split(members []int) (batches [][]int) {
	if first := min(p.First, p.Batch, len(members)); first > 0 {
		batches, members = [][]int{members[:first]}, members[first:]
	}
	return slices.AppendSeq(batches, slices.Chunk(members, max(1, p.Batch)))
}

// Progress is news of a run: a step, a result, or with neither a word on the whole.
type Progress struct {
	// Member is the place in the plan of the minion that the news is of, or Whole.
	Member int
	Text   string
	// Result is set when the minion is done.
	Result *link.Result
}

// Whole marks progress that is of no one minion.
const Whole = -1

type run struct {
	Plan
	consent link.Consent
	results []link.Result

	telling  sync.Mutex
	progress func(Progress)
}

// Run applies the plan in batches, and returns a result for each member, in their order.
// It starts no further batch once a minion has gone wrong or ctx has ended.
// A refusal changes nothing, so it stops nothing. progress is called by one goroutine at a time, and may be nil.
func (p Plan) Run(ctx context.Context, consent link.Consent, pace Pace, progress func(Progress)) []link.Result {
	r := &run{Plan: p, consent: consent, results: make([]link.Result, len(p.Members)), progress: progress}
	var going, refused []int
	for i, member := range p.Members {
		if member.Plan.Unconsented(consent) == nil {
			going = append(going, i)
		} else {
			refused = append(refused, i)
		}
	}
	var recording sync.WaitGroup
	recording.Go(func() { r.record(ctx, refused) }) // The others need not wait for it.
	r.batches(ctx, pace.split(going), pace.Pause)
	recording.Wait()
	return r.results
}

// record applies refused plans, which only records them. It outlasts ctx, whose end may be why they are refused.
func (r *run) record(ctx context.Context, refused []int) {
	grace, end := context.WithCancel(context.WithoutCancel(ctx))
	defer end()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(recordGrace, end) })()
	r.apply(grace, atOnce, refused)
}

func (r *run) batches(ctx context.Context, batches [][]int, pause time.Duration) {
	var stopped string
	began, done := time.Now(), 0
	for number, batch := range batches {
		if stopped == "" && number > 0 && pause > 0 && ctx.Err() == nil {
			r.tell(Progress{Member: Whole, Text: "Pausing for " + link.Span(pause)})
			wait.For(ctx, pause)
		}
		if stopped == "" && ctx.Err() != nil {
			stopped = "Not tried: the run was stopped."
		}
		if stopped != "" {
			for _, member := range batch {
				r.finish(member, r.Members[member].Plan.Result(link.Refused, stopped))
			}
			continue
		}
		if len(batches) > 1 {
			r.tell(Progress{Member: Whole, Text: batchNews(number, len(batches), done, time.Since(began), pause)})
		}
		done += len(batch)
		stopped = mishap(r.apply(ctx, len(batch), batch))
	}
}

// batchNews takes each batch to last as long as those before it, whatever its size.
func batchNews(before, batches, done int, took, pause time.Duration) string {
	text := fmt.Sprintf("Batch %d of %d", before+1, batches)
	if before == 0 {
		return text
	}
	left := max(took/time.Duration(before)*time.Duration(batches-before)-pause, time.Second)
	return fmt.Sprintf("%s: %d done, about %s left", text, done, link.Span(left.Round(time.Second)))
}

// mishap says why no batch may follow this one, and is empty when one may.
func mishap(batch []link.Result) string {
	for _, result := range batch {
		if result.Outcome != link.Succeeded && result.Outcome != link.Refused {
			return fmt.Sprintf("Not tried: the action went wrong on %s.", Name(result.Host, result.ID))
		}
	}
	return ""
}

func (r *run) apply(ctx context.Context, limit int, members []int) []link.Result {
	return list.MapAtOnce(limit, members, func(i int) link.Result {
		r.finish(i, r.Members[i].Minion.Apply(ctx, r.Members[i].Plan, r.consent, func(step link.Step) {
			r.tell(Progress{Member: i, Text: step.Text})
		}))
		return r.results[i]
	})
}

func (r *run) finish(member int, result link.Result) {
	r.results[member] = result
	r.tell(Progress{Member: member, Text: result.Message, Result: &result})
}

func (r *run) tell(news Progress) {
	if r.progress != nil {
		r.telling.Lock()
		defer r.telling.Unlock()
		r.progress(news)
	}
}
