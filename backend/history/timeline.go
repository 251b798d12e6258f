// Package history makes one timeline of a minion's link from its log, its event bus, the socket table,
// operators' actions, and what earlier runs have stored.
package history

import (
	"crypto/rand"
	"maps"
	"net/netip"
	"reflect"
	"sync"
	"time"

	"saltlink/backend/link"
	"saltlink/backend/store"
	"saltlink/probes/bus"
	"saltlink/probes/config"
	"saltlink/probes/saltlog"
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
	// reading and filling are locks that a context can give up on: for reading what is new, and for reading the whole log.
	reading, filling chan struct{}
	saving           sync.Mutex

	mu        sync.Mutex
	setup     setup
	live      watcher
	log       *logState
	archive   archive
	followers int
	// acted means that an action is on record, so that what is seen after it is worth saving too.
	acted bool
	told  told
	cache window
	// revision is raised by announce when changes has moved on.
	revision, changes uint64
}

// Open returns the timeline of a minion. It reads and writes nothing yet.
func Open(options Options) *Timeline {
	return &Timeline{
		now: time.Now, opened: time.Now().Round(0), changed: make(chan struct{}, 1), revision: 1,
		reading: make(chan struct{}, 1), filling: make(chan struct{}, 1),
		archive: archive{store: store.At(options.StateDir), minion: options.Key, marks: map[string]*mark{}},
		log:     newLogState(options.Config, saltlog.End, nil),
		setup:   setup{link: options.Config.Link},
		live:    watcher{run: rand.Text()[:12], stays: map[string]*mark{}},
		told:    told{events: map[string]time.Time{}},
	}
}

// Configure takes a config that was read anew.
func (t *Timeline) Configure(c config.Config) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !sameLog(t.log.config.Link, c.Link) {
		t.log = newLogState(c, saltlog.End, nil)
	}
	if !reflect.DeepEqual(t.setup.link, c.Link) {
		t.setup.link = c.Link
		t.live.changes++
	}
	t.announce()
}

// Saw takes a look at the daemon and its links. Call it before Recent and History, which name masters by its addresses.
func (t *Timeline) Saw(sighting Sighting) {
	t.mu.Lock()
	defer t.mu.Unlock()
	// The monotonic reading stands still while the host sleeps, which would hide that nobody watched.
	sighting.At = sighting.At.Round(0)
	if sighting.At.Before(t.live.last.At) {
		t.rewind(sighting.At)
	}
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
	if changes := t.live.changes + t.log.story.changes + t.archive.changes; changes != t.changes {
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

// Notes say what could not be kept or read back, such as a store that is damaged.
func (t *Timeline) Notes() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return link.Scrub(t.archive.notes())
}

// Close saves what was seen after an action, or could not be saved with it. After mere looks it writes nothing.
func (t *Timeline) Close() {
	var acted bool
	t.locked(func() { acted = t.acted })
	if acted {
		_ = t.save() // The action has told of a store that cannot be used.
	}
}
