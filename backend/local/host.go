// Package local is the minions of the machine that saltlink runs on.
package local

import (
	"context"
	"slices"
	"sync"

	"saltlink/backend/link"
	"saltlink/backend/observe"
	"saltlink/backend/remote"
	"saltlink/internal/list"
	"saltlink/probes/config"
	"saltlink/probes/container"
)

// Options say which minions to meet, and how.
type Options struct {
	// ConfigDirs names the minions. Empty means each running one, else the platform's.
	ConfigDirs []string
	// Root is set in a container, and is where its host sees its files.
	Root string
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
	minions []link.Minion
	names   []string
	closers []func()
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
		places := observe.Discover(ctx, h.options.ConfigDirs...)
		for _, found := range list.MapAtOnce(containersAtOnce, places, func(p observe.Place) part {
			return h.open(ctx, p)
		}) {
			h.minions, h.names = append(h.minions, found.minions...), append(h.names, found.names...)
			h.closers = append(h.closers, found.close)
		}
	}
	return slices.Clone(h.minions)
}

const containersAtOnce = 8

// part is the minions of one place.
type part struct {
	minions []link.Minion
	names   []string
	close   func()
}

func (h *Host) open(ctx context.Context, place observe.Place) part {
	if place.Container == 0 {
		name := place.Name()
		if pid, _ := container.Split(h.options.Root + "/"); pid != 0 {
			place.Target.Name, place.Target.Container = h.options.Root+name, pid
		}
		m := newMinion(place, h.options)
		return part{[]link.Minion{m}, []string{name}, m.close}
	}
	inside := remote.OpenContainer(place.FollowContainer(), remote.Options{
		ConfigDirs: []string{place.ConfigDir}, StateDir: h.options.StateDir, ReadOnly: h.options.ReadOnly,
	})
	names := list.Map(inside.ConfigDirs(ctx), func(name string) string {
		return container.Root(place.Container) + name
	})
	return part{inside.Minions(ctx), names, func() { _ = inside.Close() }}
}

// ConfigDirs names each of Minions, by its config directory if it has that to itself.
// As Options.ConfigDirs, it leads to the same minions again.
func (h *Host) ConfigDirs(ctx context.Context) []string {
	h.Minions(ctx)
	return slices.Clone(h.names)
}

// HasMinion tells whether one of Minions runs or is configured. A master, too, leaves a minion_id.
func (h *Host) HasMinion(ctx context.Context) bool {
	return slices.ContainsFunc(h.Minions(ctx), func(m link.Minion) bool {
		seen, _ := m.Observe(ctx, link.Passive)
		return seen.Process.Daemon != nil ||
			slices.ContainsFunc(seen.Config.Files, func(file config.File) bool { return !file.Cached })
	})
}

// Close ends every watch, and waits for running actions.
func (h *Host) Close() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	var closing sync.WaitGroup
	for _, closer := range h.closers {
		closing.Go(closer)
	}
	closing.Wait()
	return nil
}

// MasterNames lists the configured masters of this machine's minions. It looks no name up.
func MasterNames(ctx context.Context, options Options) []string {
	var names []string
	for _, place := range observe.Discover(ctx, options.ConfigDirs...) {
		loaded := config.Load(place.ConfigDir, config.Installation{Daemon: place.Daemon})
		if loaded.Found && place.Container == 0 {
			for _, m := range loaded.Link.Masters {
				names = append(names, link.Clean(m.Entry))
			}
		}
	}
	return names
}
