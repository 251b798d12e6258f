package fleet

import (
	"maps"
	"slices"
	"sync"

	"saltlink/backend/fleet"
	"saltlink/backend/link"
)

// progress is the state of a run, for the turns of the spinner to show. The run never waits for the screen.
type progress struct {
	mutex sync.Mutex
	// whole is the latest word on the run, and steps that of each minion under way.
	whole   string
	steps   map[int]fleet.Progress
	results []link.Result
}

func (p *progress) take(news fleet.Progress) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	switch {
	case news.Member == fleet.Whole:
		p.whole = news.Text
	case news.Result != nil:
		delete(p.steps, news.Member)
		p.results = append(p.results, *news.Result)
	case p.steps == nil:
		p.steps = map[int]fleet.Progress{news.Member: news}
	default:
		p.steps[news.Member] = news
	}
}

// now returns the steps in the plan's order, and the results in the order in which they came.
func (p *progress) now() (whole string, steps []fleet.Progress, results []link.Result) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	steps = slices.SortedFunc(maps.Values(p.steps), func(a, b fleet.Progress) int { return a.Member - b.Member })
	return p.whole, steps, slices.Clip(p.results)
}
