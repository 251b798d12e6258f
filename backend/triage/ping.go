package triage

import (
	"context"
	"sync"
	"time"

	"saltlink/backend/masterview"
)

// gather is how long a ping waits for the other minions of a batch.
const gather = 300 * time.Millisecond

// pinger publishes one job at a time, for all the minions that wait for one.
type pinger struct {
	publishing sync.Mutex
	mu         sync.Mutex
	next       *round
}

type round struct {
	ids []string
	run func() (masterview.View, error)
}

func (p *pinger) ping(ctx context.Context, masters masterview.Source, id string) (masterview.View, error) {
	p.mu.Lock()
	if p.next == nil {
		r := &round{}
		r.run = sync.OnceValues(func() (masterview.View, error) {
			time.Sleep(gather)
			p.publishing.Lock()
			defer p.publishing.Unlock()
			p.mu.Lock()
			p.next = nil
			p.mu.Unlock()
			return masters.Ask(ctx, masterview.Question{Ping: true, Only: r.ids})
		})
		p.next = r
	}
	r := p.next
	r.ids = append(r.ids, id)
	p.mu.Unlock()
	return r.run()
}
