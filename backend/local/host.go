// Package local is the minions of the machine that saltlink runs on.
package local

import (
	"context"
	"sync"

	"saltlink/backend/link"
	"saltlink/backend/observe"
	"saltlink/internal/list"
	"saltlink/probes/config"
)

// Options say which minions to meet, and how.
type Options struct {
	// ConfigDirs names the minions. Empty means each running one, else the platform's.
	ConfigDirs []string
	// StateDir holds the history. Empty means the platform's.
	StateDir string
	ReadOnly bool
	// Pace is how often a watch looks. Zero means observe.ConsolePace.
	Pace observe.Pace
	// Version is saltlink's own, for the report that a restart saves.
	Version string
}

// Host is this machine.
type Host struct {
	options Options

	mu      sync.Mutex
	minions []*Minion
}

// Open returns this machine. It looks for minions when they are first asked for.
func Open(options Options) *Host {
	if options.Pace == (observe.Pace{}) {
		options.Pace = observe.ConsolePace()
	}
	return &Host{options: options}
}

// Name is link.LocalHost.
func (*Host) Name() string { return link.LocalHost }

// Minions returns the same minions on every call.
func (h *Host) Minions(ctx context.Context) []link.Minion {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.minions == nil {
		for _, place := range observe.Discover(ctx, h.options.ConfigDirs...) {
			h.minions = append(h.minions, newMinion(place, h.options))
		}
	}
	return list.Map(h.minions, func(m *Minion) link.Minion { return m })
}

// ConfigDirs lists the config directory of each of Minions. As Options.ConfigDirs, it leads to the same minions again.
func (h *Host) ConfigDirs(ctx context.Context) []string {
	h.Minions(ctx)
	return list.Map(h.minions, func(m *Minion) string { return m.observer.ConfigDir() })
}

// Close ends every watch, and waits for running actions.
func (h *Host) Close() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	var closing sync.WaitGroup
	for _, minion := range h.minions {
		closing.Go(minion.close)
	}
	closing.Wait()
	return nil
}

// MasterNames lists the configured masters of this machine's minions. It looks no name up.
func MasterNames(ctx context.Context, options Options) []string {
	var names []string
	for _, place := range observe.Discover(ctx, options.ConfigDirs...) {
		if loaded := config.Load(place.ConfigDir, config.Installation{}); loaded.Found {
			for _, m := range loaded.Link.Masters {
				names = append(names, link.Clean(m.Entry))
			}
		}
	}
	return names
}
