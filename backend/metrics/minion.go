package metrics

import (
	"sync"
	"time"

	"saltlink/backend/link"
)

// Minion keeps one minion's latest snapshot and its counts. It is safe for concurrent use.
type Minion struct {
	mu       sync.Mutex
	snapshot link.Snapshot
	events   map[link.EventKind]int
	// unattachedSince is zero unless the minion is known to have no working link.
	// unattached sums up to the latest snapshot.
	unattachedSince time.Time
	unattached      time.Duration
	guarded         bool
	actions         map[ending]int
	allowance       int
}

type ending struct {
	action  link.Action
	outcome link.Outcome
}

// Update takes the news of a watch.
func (m *Minion) Update(update link.Update) {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := update.Snapshot
	if !m.unattachedSince.IsZero() {
		m.unattached += max(0, s.At.Sub(m.snapshot.At))
	}
	if count, known := workingLinks(s); count > 0 || !known || s.Mode == link.ModeDisabled {
		m.unattachedSince = time.Time{}
	} else if m.unattachedSince.IsZero() {
		m.unattachedSince = s.At
	}
	m.snapshot = s
	for _, event := range update.Events {
		m.events[event.Kind]++
	}
}

// Ended counts a decision of the guard.
func (m *Minion) Ended(result link.Result) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.actions[ending{result.Action, result.Outcome}]++
}

// Allowance takes the number of actions that the guard's hourly limit still allows.
func (m *Minion) Allowance(left int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.guarded, m.allowance = true, left
}

// workingLinks counts the links that nothing shows to be dead.
func workingLinks(s link.Snapshot) (count int, known bool) {
	names := map[string]bool{}
	for _, master := range s.Masters {
		if master.State == link.Attached {
			names[master.Name] = true
		}
	}
	return len(names), s.AttachedTo != nil
}
