package history

import (
	"context"
	"math"
	"slices"
	"strings"
	"time"

	"saltlink/backend/history/internal/merge"
	"saltlink/backend/history/internal/source"
	"saltlink/backend/link"
	"saltlink/probes/saltlog"
)

const (
	// Recent covers recentTime, but at least the log's last few entries and at most maxRecent of each source.
	recentTime = time.Hour
	minRecent  = 8
	maxRecent  = 1000
	// sourcedEvents is how many of the recent events keep their source lines.
	sourcedEvents = 20
)

type recentPast struct {
	revision uint64
	at       time.Time
	merged   []*merge.Event
	events   []link.Event
}

// gather returns the entries of every source that reach past since, at most limit of each, scrubbed and free to be
// changed. It uses up a log that is not the timeline's own, and copies all else. The caller holds mu.
func (t *Timeline) gather(log *source.Log, since time.Time, limit int) []*source.Entry {
	entries := make([]*source.Entry, 0, len(log.Newest(limit)))
	own := map[string]bool{} // those that the store has too
	for _, l := range []*source.List{&log.List, &t.live.List} {
		newest := l.Newest(limit)
		if len(newest) < len(l.Entries) {
			since = source.Later(since, newest[0].Since)
		}
		for i, e := range newest {
			if !e.Last().Before(since) || i >= len(newest)-minRecent && !e.At.IsZero() {
				if log == t.log || l == &t.live.List {
					e = new(*e)
				}
				entries = append(entries, t.archive.Complete(e, t.masters))
				if t.archive.Entries[e.Key] != nil {
					own[e.Key] = true
				}
			}
		}
	}
	mine := len(entries)
	for key, e := range t.archive.Entries {
		if !own[key] && e.Source != t.live.Run && !e.Last().Before(since) {
			entries = append(entries, t.masters.Rename(new(*e)))
		}
	}
	slices.SortFunc(entries[mine:], func(a, b *source.Entry) int { return strings.Compare(a.Key, b.Key) })
	return entries
}

// recent returns the recent past, made anew if it is out of date. The caller holds mu.
func (t *Timeline) recent() *recentPast {
	now := t.now()
	if t.cache.revision != t.revision || !source.Within(now, t.cache.at, time.Minute) {
		all := merge.Entries(t.gather(t.log, now.Add(-recentTime), maxRecent), t.masters)
		events := merge.InOrder(merge.Timeline(merge.Agreed(all)))
		for i := range max(0, len(events)-sourcedEvents) {
			events[i].Sources = nil
		}
		t.cache = recentPast{t.revision, now, all, events}
	}
	return &t.cache
}

// Recent returns about the last hour, for diagnosis. It reads only the log's end, and then only what is new;
// it writes and creates nothing. The events are shared between calls and must not be changed.
func (t *Timeline) Recent(ctx context.Context) link.Recent {
	err := t.refresh(ctx, t.now().Add(-recentTime))
	t.mu.Lock()
	defer t.mu.Unlock()
	recent := link.Scrub(link.Recent{
		Log: t.log.Name, Problem: t.log.Problem, Complaints: t.log.Complaints(t.live.Last, t.masters),
		Failures: t.log.Failures(),
	})
	if err != nil && !t.log.Polled {
		recent.Problem = "the log could not be read in time"
	}
	recent.Events = slices.Clip(t.recent().events)
	return recent
}

// History returns the timeline. It writes nothing, but to undo a write to the store that a kill has cut short.
func (t *Timeline) History(ctx context.Context, query link.Query) (link.History, error) {
	log, err := t.readFor(ctx, query)
	if err != nil {
		return link.History{}, err
	}
	t.mu.Lock()
	if log == nil {
		log = t.log
	} else {
		log.Confirm(t.live.Last, t.masters)
	}
	entries, masters, end := t.gather(log, time.Time{}, math.MaxInt), t.masters, t.now()
	complaints, loading := log.Complaints(t.live.Last, masters), log.Reach == saltlog.End
	notes := append(log.Notes(), t.archive.Notes()...)
	if log.Problem != "" {
		notes = append(notes, "The minion's log cannot be read: "+log.Problem+".")
	}
	if source.Within(end, t.live.LinksAt, source.BlindAfter) {
		end = t.live.LinksAt
	}
	t.mu.Unlock()

	forgetKeys(entries)
	history := sumUp(entries, merge.Entries(entries, masters), end)
	history.Events, history.Loading, history.Notes = merge.InOrder(history.Events), loading, notes
	return answer(history, complaints, query), nil
}

// readFor reads what a query needs. It returns a log of its own for another time zone, and where nothing follows
// the log: a long history is then not held twice.
func (t *Timeline) readFor(ctx context.Context, query link.Query) (*source.Log, error) {
	var current *source.Log
	var followed bool
	t.locked(func() { current, followed = t.log, t.followers > 0 })
	zone, err := zoneOf(query)
	if err != nil {
		return nil, err
	}
	apart := zone != nil || !followed && current.Reach == saltlog.End
	if !apart && !query.Partial {
		if err := t.backfill(ctx); err != nil {
			return nil, err
		}
	}
	if err := t.refresh(ctx, time.Time{}); err != nil || !apart {
		return nil, err
	}
	return source.WholeLog(ctx, current.Config, zone)
}
