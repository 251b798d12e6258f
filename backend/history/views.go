package history

import (
	"context"
	"math"
	"slices"
	"strings"
	"time"

	"saltlink/backend/diagnose"
	"saltlink/backend/link"
	"saltlink/probes/saltlog"
)

const (
	// Recent covers recentTime, but at least the log's last few marks and at most maxRecent of each witness.
	recentTime = time.Hour
	minRecent  = 8
	maxRecent  = 1000
	// sourcedEvents is how many of the recent events keep their source lines.
	sourcedEvents = 20
)

// A window is the merged recent past, as of a revision.
type window struct {
	revision   uint64
	at         time.Time
	happenings []*happening
	events     []link.Event
}

// gather returns the marks of every witness that reach past since, at most limit of each, scrubbed and free to be changed.
// It uses up a log that is not the timeline's own, and copies all else. The caller holds mu.
func (t *Timeline) gather(log *story, since time.Time, limit int) []*mark {
	marks := make([]*mark, 0, len(log.newest(limit)))
	own := map[string]bool{} // those that the store has too
	for _, l := range []*ledger{&log.ledger, &t.live.ledger} {
		newest := l.newest(limit)
		if len(newest) < len(l.marks) {
			since = later(since, newest[0].Since)
		}
		for i, m := range newest {
			if !m.last().Before(since) || i >= len(newest)-minRecent && !m.At.IsZero() {
				if l == &t.log.story.ledger || l == &t.live.ledger {
					m = new(*m)
				}
				marks = append(marks, t.update(m))
				if t.archive.marks[m.Key] != nil {
					own[m.Key] = true
				}
			}
		}
	}
	mine := len(marks)
	for key, m := range t.archive.marks {
		if !own[key] && m.Witness != t.live.run && !m.last().Before(since) {
			marks = append(marks, t.setup.rename(new(*m)))
		}
	}
	slices.SortFunc(marks[mine:], func(a, b *mark) int { return strings.Compare(a.Key, b.Key) })
	return marks
}

// recent returns the window, made anew if it is out of date. The caller holds mu.
func (t *Timeline) recent() *window {
	now := t.now()
	if t.cache.revision != t.revision || !within(now, t.cache.at, time.Minute) {
		all := merge(t.gather(t.log.story, now.Add(-recentTime), maxRecent), t.setup)
		events := inOrder(eventsOf(agreed(all)))
		for i := range max(0, len(events)-sourcedEvents) {
			events[i].Sources = nil
		}
		t.cache = window{t.revision, now, all, events}
	}
	return &t.cache
}

// Recent returns about the last hour, for diagnosis. It reads only the log's end, and then only what is new;
// it writes and creates nothing. The events are shared between calls and must not be changed.
func (t *Timeline) Recent(ctx context.Context) link.Recent {
	err := t.refresh(ctx, t.now().Add(-recentTime))
	t.mu.Lock()
	defer t.mu.Unlock()
	recent := link.Scrub(link.Recent{Log: t.log.name, Problem: t.log.problem, Complaints: t.log.story.standing(t.live.last, t.setup)})
	if err != nil && !t.log.polled {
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
	} else if log.problem == "" {
		log.story.confirm(t.live.last, t.setup)
	}
	marks, names, end := t.gather(log.story, time.Time{}, math.MaxInt), t.setup, t.now()
	complaints := log.story.standing(t.live.last, names)
	history := link.History{Loading: log.reach == saltlog.End, Notes: slices.Concat(log.notes, log.story.notes(), t.archive.notes())}
	if log.problem != "" {
		history.Notes = append(history.Notes, "The minion's log cannot be read: "+log.problem+".")
	}
	if within(end, t.live.linksAt, blindAfter) {
		end = t.live.linksAt
	}
	t.mu.Unlock()

	forgetKeys(marks)
	all := merge(marks, names)
	spans := spansOf(marks)
	for _, h := range all {
		spans = appendLag(appendGap(spans, h.mark), h)
	}
	history.Periods = periodsOf(spans, firstTime(marks), end)
	history.Events = inOrder(eventsOf(agreed(all)))
	history = Narrow(history, query)
	history.Findings = link.Scrub(diagnose.Past(history.Events, complaintsWithin(complaints, query)))
	history.Notes = link.Scrub(history.Notes)
	return history, nil
}

// readFor reads what a query needs. It returns a log of its own for another time zone, and where nothing follows the log:
// a long history is then not held twice.
func (t *Timeline) readFor(ctx context.Context, query link.Query) (*logState, error) {
	var current *logState
	var followed bool
	t.locked(func() { current, followed = t.log, t.followers > 0 })
	options, err := logOptions(current.config.Link, query.Zone)
	if err != nil {
		return nil, err
	}
	apart := options.Zone != nil || !followed && current.reach == saltlog.End
	if !apart && !query.Partial {
		if err := t.backfill(ctx); err != nil {
			return nil, err
		}
	}
	if err := t.refresh(ctx, time.Time{}); err != nil || !apart {
		return nil, err
	}
	return readWhole(ctx, current.config, options.Zone)
}
