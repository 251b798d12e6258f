// Package viasalt reaches minions through Salt itself: a master's `salt` command runs the saltlink that is installed on
// each.
//
// Open is the master's side, and ServeJob the minion's. Questions that are asked side by side share one job.
package viasalt

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"saltlink/backend/internal/dispatch"
	"saltlink/backend/link"
	"saltlink/internal/list"
	"saltlink/probes/bus"
	"saltlink/probes/config"
	"saltlink/probes/saltcmd"
)

// DefaultEvery is how often a watch publishes a job.
const DefaultEvery = 12 * time.Second

// Options say which minions to meet, and how.
type Options struct {
	Target string
	// Salt is the command to run instead of salt, and ConfigDir is the master's.
	Salt, ConfigDir string
	// Program is saltlink on the minions, and StateDir is where it keeps history there.
	Program, StateDir string
	ReadOnly          bool
	// Every is the time between the jobs of a watch.
	Every time.Duration
}

type publisher interface {
	Match(ctx context.Context, target saltcmd.Target) ([]string, error)
	Run(ctx context.Context, job saltcmd.Job, returned func(saltcmd.Return)) error
}

// Host stands for all the minions that a target selects.
type Host struct {
	options Options
	target  saltcmd.Target
	salt    publisher
	opened  time.Time
	rounds  rounds
	inbox   inbox

	life context.Context
	stop context.CancelFunc
	// acting is held by each running action, so that Close waits for its outcome.
	acting sync.RWMutex
	// recording counts the refusals on their way to the minions' histories.
	recording, work sync.WaitGroup

	listing sync.Mutex
	minions []*Minion
}

// Open checks the target. Salt is first run when the minions are asked for.
func Open(options Options) (*Host, error) {
	target, err := saltcmd.ParseTarget(options.Target)
	if err != nil {
		return nil, err
	}
	options.Program, options.Every = cmp.Or(options.Program, "saltlink"), cmp.Or(options.Every, DefaultEvery)
	h := &Host{options: options, target: target, opened: time.Now()}
	h.salt = saltcmd.Salt{Program: options.Salt, ConfigDir: options.ConfigDir}
	h.rounds.gathering, h.rounds.swept = map[string]*round{}, map[string]*round{}
	h.rounds.published = map[dispatch.Op]time.Time{}
	h.life, h.stop = context.WithCancel(context.Background())
	h.inbox.listen = sync.OnceFunc(h.listenForOutcomes)
	return h, nil
}

// Name is the target.
func (h *Host) Name() string {
	if h.target.String() == "*" {
		return "all minions"
	}
	return link.Clean(h.target.String())
}

// Matched lists the minions that the target selects, as they were on the first call that found any.
func (h *Host) Matched(ctx context.Context) ([]*Minion, error) {
	h.listing.Lock()
	defer h.listing.Unlock()
	if h.minions != nil {
		return h.minions, nil
	}
	ids, err := h.salt.Match(ctx, h.target)
	if err != nil {
		return nil, err
	}
	if len(ids) == 0 {
		return nil, fmt.Errorf("no accepted minion matches %s", link.Clean(h.target.String()))
	}
	for _, id := range ids {
		h.minions = append(h.minions, &Minion{host: h, id: id, turn: make(chan struct{}, 1)})
	}
	return h.minions, nil
}

// Minions is Matched, with one minion that says why where there are none.
func (h *Host) Minions(ctx context.Context) []link.Minion {
	matched, err := h.Matched(ctx)
	if err != nil {
		return []link.Minion{&Minion{host: h, id: h.Name(), unlisted: err}}
	}
	return list.Map(matched, func(m *Minion) link.Minion { return m })
}

// Close waits for the outcomes of running actions and for refusals to be recorded, and ends every job.
func (h *Host) Close() error {
	h.acting.Lock()
	defer h.acting.Unlock()
	h.recording.Wait()
	h.rounds.mu.Lock()
	h.stop()
	h.rounds.mu.Unlock()
	h.work.Wait()
	return nil
}

// listenForOutcomes subscribes to the master's bus. If that fails, outcomes are still asked for by job.
func (h *Host) listenForOutcomes() {
	client := bus.Open(bus.OfMaster(config.LoadMaster(config.MasterDir(h.options.ConfigDir))), bus.Options{})
	client.Listening(h.life)
	context.AfterFunc(h.life, client.Close)
	h.work.Go(func() {
		for event := range client.Events() {
			if event.Kind == bus.Outcome {
				h.inbox.deliver(event.ID, event.Text)
			}
		}
	})
}
