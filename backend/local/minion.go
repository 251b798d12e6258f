package local

import (
	"context"
	"errors"
	"sync"

	"saltlink/backend/action"
	"saltlink/backend/diagnose"
	"saltlink/backend/history"
	"saltlink/backend/link"
	"saltlink/backend/observe"
	"saltlink/backend/report"
	"saltlink/probes/bus"
)

// Minion is the minion of one config directory on this machine.
type Minion struct {
	options  Options
	target   link.Target
	timeline *history.Timeline
	observer *observe.Observer
	engine   *action.Engine
	feed     feed
	acting   sync.RWMutex
}

func newMinion(place observe.Place, options Options) *Minion {
	m := &Minion{
		options: options, target: place.Target,
		timeline: history.Open(history.Options{StateDir: options.StateDir, Key: place.Daemon.Key(place.ConfigDir)}),
	}
	place.StateDir = options.StateDir
	m.observer = observe.New(place, m.timeline)
	m.engine = &action.Engine{
		Daemon: daemon{m.observer, m}, Timeline: m.timeline, ReadOnly: options.ReadOnly, StateDir: options.StateDir,
	}
	return m
}

// Check looks once.
func (m *Minion) Check(ctx context.Context, depth link.Depth) link.Snapshot {
	return m.diagnose(m.observer.Look(ctx, depth))
}

func (m *Minion) diagnose(seen link.Observation) link.Snapshot {
	snapshot := diagnose.Diagnose(seen)
	snapshot.Blocked = action.Blocked(seen, snapshot, m.options.ReadOnly)
	snapshot.Notes = append(snapshot.Notes, m.timeline.Notes()...)
	return snapshot
}

// Observe returns the facts of one look.
func (m *Minion) Observe(ctx context.Context, depth link.Depth) (link.Observation, error) {
	return link.Scrub(m.observer.Look(ctx, depth)), nil
}

// Survey returns what this host's own files and tables say, without a word to the minion or its masters.
//
// Deprecated: use Observe with link.Named.
func (m *Minion) Survey(ctx context.Context) link.Observation {
	return link.Scrub(m.observer.Look(ctx, link.Named))
}

// History returns the timeline.
func (m *Minion) History(ctx context.Context, query link.Query) (link.History, error) {
	if m.feed.running() {
		past, err := m.timeline.History(ctx, query)
		return link.Aim(m.target, past), err
	}
	seen := m.observer.Look(ctx, link.Named) // the timeline needs the daemon's pid and the masters' addresses
	past, err := m.timeline.History(ctx, query)
	if err == nil && len(past.Events) == 0 && !seen.Config.Found && seen.Process.Daemon == nil {
		err = errors.New(m.diagnose(seen).Summary + " To read a saved log, use saltlink history --log FILE")
	}
	return link.Aim(m.target, past), err
}

// Plan rehearses an action.
func (m *Minion) Plan(ctx context.Context, request link.Request) link.Plan {
	return m.engine.Plan(ctx, request)
}

// Apply carries a plan out.
func (m *Minion) Apply(
	ctx context.Context, plan link.Plan, consent link.Consent, progress func(link.Step),
) link.Result {
	m.acting.RLock()
	defer m.acting.RUnlock()
	return m.engine.Apply(ctx, plan, consent, progress)
}

func (m *Minion) close() {
	m.acting.Lock()
	defer m.acting.Unlock()
	m.feed.stop()
	m.observer.Close()
	m.timeline.Close()
}

// daemon gives actions their hold on the minion.
type daemon struct {
	*observe.Observer
	minion *Minion
}

var errNoBus = errors.New("the daemon has no event bus")

func (d daemon) Disconnect(ctx context.Context, master string) error {
	return d.send(func(client *bus.Client) error { return client.Disconnect(ctx, master) })
}

func (d daemon) Failback(ctx context.Context, master string) error {
	return d.send(func(client *bus.Client) error { return client.Failback(ctx, master) })
}

func (d daemon) send(event func(*bus.Client) error) error {
	if client := d.Bus(); client != nil {
		return event(client)
	}
	return errNoBus
}

func (d daemon) SaveEvidence(ctx context.Context) (string, error) {
	return report.Keep(ctx, d.minion.options.StateDir, d.minion, report.Options{Version: d.minion.options.Version})
}
