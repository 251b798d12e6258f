// Package history makes one timeline of a minion's link from its log, its event bus, the socket table,
// operators' actions, and what earlier runs have stored.
//
// Under internal, source reads each of them into entries, and merge makes events of those. This package sums them up.
package history

import (
	"reflect"
	"sync"
	"time"

	"saltlink/backend/history/internal/source"
	"saltlink/backend/link"
	"saltlink/probes/bus"
	"saltlink/probes/config"
)

// Particulars are a part of a stored entry.
//
// Deprecated: No function takes or returns them.
type Particulars source.Particulars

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
	// reading and filling are locks that a context can give up on: for reading what is new, and the whole log.
	reading, filling chan struct{}
	saving           sync.Mutex

	mu        sync.Mutex
	masters   source.Masters
	live      *source.Watcher
	log       *source.Log
	archive   *source.Archive
	followers int
	// acted means that an action is on record, so that what is seen after it is worth saving too.
	acted    bool
	reported reported
	cache    recentPast
	// revision is raised by announce when changes has moved on.
	revision, changes uint64
}

// Open returns the timeline of a minion. It reads and writes nothing yet.
func Open(options Options) *Timeline {
	t := &Timeline{
		now: time.Now, opened: time.Now().Round(0), changed: make(chan struct{}, 1), revision: 1,
		reading: make(chan struct{}, 1), filling: make(chan struct{}, 1),
		masters: source.Masters{Config: options.Config.Link}, log: source.LogEnd(options.Config),
		live:     source.NewWatcher(),
		reported: reported{events: map[string]time.Time{}},
	}
	t.archive = source.OpenArchive(options.StateDir, options.Key, &t.mu)
	return t
}

func (t *Timeline) locked(change func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change()
}

// Configure takes a config that was read anew.
func (t *Timeline) Configure(c config.Config) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.log.Is(c.Link) {
		t.log = source.LogEnd(c)
	}
	if !reflect.DeepEqual(t.masters.Config, c.Link) {
		t.masters.Config = c.Link
		t.live.Changes++
	}
	t.announce()
}

// Heard takes an event from the minion's bus.
func (t *Timeline) Heard(event bus.Event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.live.Heard(event, t.masters)
	t.announce()
}

// Found takes the findings of a look. While Follow runs, each new one above info becomes an event.
func (t *Timeline) Found(findings []link.Finding) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.followers > 0 {
		t.live.Found(findings, t.now())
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
	if changes := t.live.Changes + t.log.Changes + t.archive.Changes; changes != t.changes {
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
	return link.Scrub(t.archive.Notes())
}

// Close saves what was seen after an action, or could not be saved with it. After mere looks it writes nothing.
func (t *Timeline) Close() {
	var acted bool
	t.locked(func() { acted = t.acted })
	if acted {
		_ = t.save() // The action has told of a store that cannot be used.
	}
}
