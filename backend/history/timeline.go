// Package history makes one timeline of a minion's link from its log, its event bus, the socket table,
// operators' actions, and what earlier runs have stored.
//
// Under internal, source reads each of them into entries, merge makes events of the entries, and summary sums those up.
package history

import (
	"maps"
	"net/netip"
	"reflect"
	"sync"
	"time"

	"saltlink/backend/history/internal/source"
	"saltlink/backend/history/internal/source/live"
	"saltlink/backend/history/internal/source/logs"
	"saltlink/backend/history/internal/source/stored"
	"saltlink/backend/link"
	"saltlink/probes/bus"
	"saltlink/probes/config"
)

type (
	// Sighting is one look at the process list and the socket table.
	Sighting = source.Sighting
	// Link is the daemon's connection to a master's publish port.
	Link = source.Link
	// Particulars are a part of a stored entry.
	//
	// Deprecated: No function takes or returns them.
	Particulars = source.Particulars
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
	// reading and filling are locks that a context can give up on: for reading what is new, and the whole log.
	reading, filling chan struct{}
	saving           sync.Mutex

	mu        sync.Mutex
	masters   source.Masters
	live      *live.Watcher
	log       *logs.Log
	archive   *stored.Archive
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
		masters: source.Masters{Config: options.Config.Link}, log: logs.End(options.Config), live: live.New(),
		reported: reported{events: map[string]time.Time{}},
	}
	t.archive = stored.Open(options.StateDir, options.Key, &t.mu)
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
		t.log = logs.End(c)
	}
	if !reflect.DeepEqual(t.masters.Config, c.Link) {
		t.masters.Config = c.Link
		t.live.Changes++
	}
	t.announce()
}

// Saw takes a look at the daemon and its links. Call it before Recent and History, which name masters by its addresses.
func (t *Timeline) Saw(sighting Sighting) {
	t.mu.Lock()
	defer t.mu.Unlock()
	// The monotonic reading stands still while the host sleeps, which would hide that nobody watched.
	sighting.At = sighting.At.Round(0)
	if sighting.At.Before(t.live.Last.At) {
		t.rewind(sighting.At)
	}
	addresses := map[netip.Addr]string{}
	maps.Copy(addresses, t.masters.Addresses)
	maps.Copy(addresses, sighting.Addresses)
	if !maps.Equal(addresses, t.masters.Addresses) {
		t.masters.Addresses = addresses
		t.live.Changes++
	}
	t.live.Saw(sighting, t.masters.ActiveActive())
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
