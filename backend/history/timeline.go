// Package history makes one timeline of a minion's link from its log, its event bus, the socket table,
// operators' actions, and what earlier runs have stored.
package history

import (
	"context"
	"crypto/rand"
	"maps"
	"net/netip"
	"sync"
	"time"

	"saltlink/backend/link"
	"saltlink/probes/bus"
	"saltlink/probes/config"
)

// Options say whose timeline it is.
type Options struct {
	// StateDir holds the store. Empty means the platform's.
	StateDir string
	// Key identifies the minion in the store: its config directory.
	Key    string
	Config config.Config
}

// Timeline is the history of one minion. Its methods are safe for concurrent use, and its results are scrubbed.
type Timeline struct {
	now     func() time.Time
	opened  time.Time
	changed chan struct{}

	mu        sync.Mutex
	setup     setup
	live      watcher
	followers int
	told      told
	cache     window
	// revision is raised by announce when changes has moved on.
	revision, changes uint64
}

// Open returns the timeline of a minion. It reads and writes nothing yet.
func Open(options Options) *Timeline {
	return &Timeline{
		now: time.Now, opened: time.Now(), changed: make(chan struct{}, 1), revision: 1,
		setup: setup{link: options.Config.Link},
		live:  watcher{run: rand.Text()[:12], stays: map[string]*mark{}},
		told:  told{events: map[string]time.Time{}},
	}
}

// Configure takes a config that was read anew.
func (t *Timeline) Configure(c config.Config) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.setup.link = c.Link
}

// Saw takes a look at the daemon and its links. Call it before Recent and History, which name masters by its addresses.
func (t *Timeline) Saw(sighting Sighting) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if sighting.At.Before(t.live.last.At) {
		return
	}
	// The monotonic reading stands still while the host sleeps, which would hide that nobody watched.
	sighting.At = sighting.At.Round(0)
	addresses := map[netip.Addr]string{}
	maps.Copy(addresses, t.setup.addresses)
	maps.Copy(addresses, sighting.Addresses)
	if !maps.Equal(addresses, t.setup.addresses) {
		t.setup.addresses = addresses
		t.live.changes++
	}
	t.live.saw(sighting, t.setup.activeActive())
	t.announce()
}

// Heard takes an event from the minion's bus.
func (t *Timeline) Heard(event bus.Event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.live.heard(event, t.setup)
	t.announce()
}

// Found takes the findings of a look. While Follow runs, each new one above info becomes an event.
func (t *Timeline) Found(findings []link.Finding) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.followers > 0 {
		t.live.found(findings, t.now())
		t.announce()
	}
}

// Revision changes whenever History has other events, and twice a minute while its last period grows.
func (t *Timeline) Revision() uint64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.revision
}

// Changed signals, to one reader, that Revision has moved or that News may have more.
func (t *Timeline) Changed() <-chan struct{} { return t.changed }

// announce raises the revision if anything has changed. The caller holds mu.
func (t *Timeline) announce() {
	if changes := t.live.changes; changes != t.changes {
		t.changes = changes
		t.revision++
		t.signal()
	}
}

func (t *Timeline) signal() {
	select {
	case t.changed <- struct{}{}:
	default:
	}
}

const recentTime = time.Hour

type window struct{ happenings []*happening }

func (t *Timeline) marks() []*mark {
	var marks []*mark
	for _, m := range t.live.marks {
		named := t.setup.named(*m)
		marks = append(marks, &named)
	}
	return marks
}

func (t *Timeline) recent() window {
	t.cache = window{merge(t.marks(), t.setup)}
	return t.cache
}

func (t *Timeline) save() error { return nil }

// Recent returns the last hour, for diagnosis.
func (t *Timeline) Recent(context.Context) link.Recent {
	t.mu.Lock()
	defer t.mu.Unlock()
	return link.Scrub(link.Recent{Events: eventsOf(t.recent().happenings)})
}

// Follow keeps the timeline up to date until ctx ends.
func (t *Timeline) Follow(ctx context.Context) {
	t.mu.Lock()
	t.followers++
	t.mu.Unlock()
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Second):
			t.signal()
		}
	}
}

// History returns the timeline.
func (t *Timeline) History(_ context.Context, query link.Query) (link.History, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	marks := t.marks()
	all := merge(marks, t.setup)
	spans := spansOf(marks)
	for _, h := range all {
		spans = appendGap(spans, &h.mark)
	}
	return link.Scrub(narrow(link.History{Events: eventsOf(all), Periods: periodsOf(spans, time.Time{}, t.now())}, query)), nil
}
