package viasalt

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"saltlink/backend/internal/dispatch"
	"saltlink/backend/internal/wait"
	"saltlink/backend/link"
	"saltlink/probes/saltcmd"
)

const (
	// gather is how long a question waits for others to share its job.
	gather = 60 * time.Millisecond
	// spacing is the least time between two jobs of one kind.
	spacing = time.Second
	// sweep is how many minions must want the same look for the job to go to all:
	// the caller is then working through the list.
	sweep = 8
	// shelfLife is how long after such a job its answers wait to be collected.
	shelfLife = 5 * time.Second
	jobLimit  = 2 * time.Minute
	pingLimit = 3 * time.Second
)

// ErrNoReturn is why nothing is known of a minion that is down, deaf, or on another master.
var ErrNoReturn = errors.New("the minion did not return the Salt job: it is down, cut off, or on another master")

type rounds struct {
	mu sync.Mutex
	// gathering holds the rounds that have not been published,
	// and swept those that went to minions that had not asked yet.
	gathering, swept map[string]*round
	published        map[dispatch.Op]time.Time
}

// round is one job.
type round struct {
	call
	slots map[string]*slot
}

// slot is one minion's answer in a round. Its fields may be read once done is closed.
type slot struct {
	done  chan struct{}
	taken bool
	sign
}

// join returns nil once the host is closed.
func (h *Host) join(id string, q dispatch.Question, orders []order) *slot {
	encoded, _ := json.Marshal(q) // A question holds nothing that fails to encode.
	key, all := string(encoded), &h.rounds
	all.mu.Lock()
	defer all.mu.Unlock()
	if h.life.Err() != nil {
		return nil
	}
	if r := all.swept[key]; r != nil && !r.slots[id].taken {
		r.slots[id].taken = true
		return r.slots[id]
	}
	r := all.gathering[key]
	if r == nil {
		r = &round{call{Question: q, StateDir: h.options.StateDir, ReadOnly: h.options.ReadOnly}, map[string]*slot{}}
		all.gathering[key] = r
		delay := max(gather, spacing-time.Since(all.published[q.Op]))
		h.work.Go(func() { h.conduct(key, r, delay) })
	}
	r.Orders = append(r.Orders, orders...)
	r.slots[id] = cmp.Or(r.slots[id], &slot{done: make(chan struct{}), taken: true})
	return r.slots[id]
}

func (h *Host) conduct(key string, r *round, delay time.Duration) {
	all := &h.rounds
	wait.For(h.life, delay)
	everyone, _ := h.Matched(h.life) // They are listed by now, or nobody could have asked.
	all.mu.Lock()
	delete(all.gathering, key)
	all.published[r.Op] = time.Now()
	swept := len(r.slots) >= sweep && harmless(r.Question)
	if swept {
		all.swept[key] = r
		for _, minion := range everyone {
			r.slots[minion.id] = cmp.Or(r.slots[minion.id], &slot{done: make(chan struct{})})
		}
	}
	all.mu.Unlock()
	h.publish(r)
	if swept {
		wait.For(h.life, shelfLife)
		all.mu.Lock()
		defer all.mu.Unlock()
		maps.DeleteFunc(all.swept, func(_ string, other *round) bool { return other == r })
	}
}

// harmless tells whether the question may be put to a minion that nobody asked about.
// A rehearsal costs each master a sign-in.
func harmless(q dispatch.Question) bool {
	return q.Depth != link.Deep && (q.Op == dispatch.Check || q.Op == dispatch.History || q.Op == dispatch.Observe)
}

// publish fills every slot, each as soon as its minion returns.
func (h *Host) publish(r *round) {
	open := maps.Clone(r.slots)
	job, err := h.job(r.call, slices.Sorted(maps.Keys(open)))
	if err == nil {
		err = h.salt.Run(h.life, job, func(returned saltcmd.Return) {
			if s := open[returned.ID]; s != nil {
				if delete(open, returned.ID); r.Op != opPing {
					s.reply, s.err = readReturn(returned, h.options.Program)
				}
				close(s.done)
			}
		})
	}
	for _, s := range open {
		s.err = cmp.Or(err, ErrNoReturn)
		close(s.done)
	}
}
