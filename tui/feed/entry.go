package feed

import (
	"cmp"
	"slices"
	"time"

	"saltlink/backend/link"
)

// Key tells one watched minion from the others.
type Key struct{ Host, Minion int }

// OfMaster is the Host of a minion that was opened from the view of its master.
const OfMaster = -1

// Entry is the latest that is known of one minion. It is never changed once it has been handed out.
type Entry struct {
	Key Key
	// Minion is nil while its host is still being reached.
	Minion   link.Minion
	Snapshot link.Snapshot
	Revision uint64
	// Received is when the snapshot came, by this machine's clock, and zero before the first.
	Received time.Time
	// Stale means that the daemon or its host has gone. The verdict is new; masters and sockets are the last seen.
	Stale bool
	// Seen is when the masters and sockets came, by this machine's clock.
	Seen time.Time
	// Through is up to when the host could be seen, by its own clock.
	Through time.Time

	ran bool
}

// Name returns the minion's id, or its host while that is not known.
func (e *Entry) Name() string {
	if e.Snapshot.Kind == link.KindSyndic { // It has the id of the minion beside it.
		return e.Snapshot.ID + " (syndic)"
	}
	return cmp.Or(e.Snapshot.ID, e.Snapshot.Host)
}

// Waiting tells that no snapshot has come yet.
func (e *Entry) Waiting() bool { return e.Received.IsZero() }

// With returns the entry after a new snapshot.
func (e *Entry) With(snapshot link.Snapshot, now time.Time) *Entry {
	next, last := *e, e.Snapshot
	_, unreachable := snapshot.Finding(link.CodeHostUnreachable)
	next.Received, next.ran = now, e.ran || snapshot.Daemon != nil
	next.Stale = unreachable && len(last.Masters) > 0 || snapshot.Daemon == nil && e.ran
	if !unreachable {
		next.Through = snapshot.At
	}
	if next.Stale {
		next.Snapshot = keep(snapshot, last)
	} else {
		next.Snapshot, next.Seen = keepPings(snapshot, last), now
	}
	return &next
}

func keep(snapshot, last link.Snapshot) link.Snapshot {
	snapshot.Masters, snapshot.Sockets, snapshot.Jobs = last.Masters, last.Sockets, last.Jobs
	snapshot.ID, snapshot.SaltVersion = cmp.Or(snapshot.ID, last.ID), cmp.Or(snapshot.SaltVersion, last.SaltVersion)
	snapshot.OS, snapshot.Transport = cmp.Or(snapshot.OS, last.OS), cmp.Or(snapshot.Transport, last.Transport)
	snapshot.Mode, snapshot.Check = cmp.Or(snapshot.Mode, last.Mode), cmp.Or(snapshot.Check, last.Check)
	if len(snapshot.Options) == 0 {
		snapshot.Options, snapshot.ConfigDir = last.Options, last.ConfigDir
	}
	return snapshot
}

// keepPings carries the sparklines over a single check, which has none.
func keepPings(snapshot, last link.Snapshot) link.Snapshot {
	snapshot.Masters = slices.Clone(snapshot.Masters)
	for i, master := range snapshot.Masters {
		if before, ok := last.Master(master.Name); ok && len(master.Pings) == 0 {
			snapshot.Masters[i].Pings = before.Pings
		}
	}
	return snapshot
}
