// Package link holds the domain types that every part of saltlink shares, and the interface of a minion.
package link

import "context"

// Minion is one Salt minion, met on this host, on a remote one, or in a saved report.
// Its methods are safe for concurrent use, and all text in their results has been through Scrub.
type Minion interface {
	// Check looks once. What cannot be found out is reported inside the snapshot.
	Check(ctx context.Context, depth Depth) Snapshot
	// Watch sends an update whenever there is news, until ctx ends and the channel is closed.
	// A slow reader skips snapshots and holds nothing up.
	Watch(ctx context.Context) <-chan Update
	// History returns the timeline.
	History(ctx context.Context, query Query) (History, error)
	// Observe returns the facts from which a snapshot is diagnosed, for a report.
	Observe(ctx context.Context, depth Depth) (Observation, error)
	// Plan rehearses an action and changes nothing.
	Plan(ctx context.Context, request Request) Plan
	// Apply carries a plan out, verifies it, and records it. A refused plan is recorded as refused.
	// progress may be nil.
	Apply(ctx context.Context, plan Plan, consent Consent, progress func(Step)) Result
}

// Host is a machine that runs minions.
type Host interface {
	// Name is LocalHost, or the host as the operator named it.
	Name() string
	// Minions lists at least one minion: where none can be found or reached, one whose snapshots say why.
	Minions(ctx context.Context) []Minion
	// Close ends the work of the host's minions.
	Close() error
}

// LocalHost names the machine that saltlink runs on.
const LocalHost = "local"

// Depth says how far a look goes.
type Depth string

// The depths of a look. Each includes those before it.
const (
	// Links reads only the daemon and its sockets, which is quick enough to poll. It is for a minion on this host.
	Links Depth = "links"
	// Passive reads this host's files and tables, and sends nothing.
	Passive Depth = "passive"
	// Named also looks the masters' names up, and reads the end of the log. It is for a minion on this host.
	Named Depth = "named"
	// Linked also proves the job path of each link. It is for a minion on this host.
	Linked Depth = "linked"
	// Quick also pings the other masters.
	Quick Depth = "quick"
	// Deep also rehearses the sign-in, which each master sees as an auth event.
	Deep Depth = "deep"
)

// Update is the state of a watched minion, with the events since the previous update.
type Update struct {
	Snapshot Snapshot `json:"snapshot"`
	Events   []Event  `json:"events"`
	// Revision changes whenever History would answer differently.
	Revision uint64 `json:"revision"`
}
