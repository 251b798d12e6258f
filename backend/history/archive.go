package history

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"

	"saltlink/backend/link"
	"saltlink/backend/store"
	"saltlink/probes/saltlog"
)

const (
	saveTime = 10 * time.Second
	// clockGrain is how long after a write the file's time may still hide another.
	clockGrain = 2 * time.Second
)

// An archive is what the store holds of the minion.
type archive struct {
	store  *store.Store
	minion string
	// marks are scrubbed, and never changed, only replaced.
	marks   map[string]*mark
	changes uint64
	// The store has been read from since on, up to position, at readAt, when its file's time was modified.
	since, readAt, modified time.Time
	position                int64
	readErr, writeErr       error
}

func (a *archive) notes() []string {
	if err := cmp.Or(a.writeErr, a.readErr); err != nil {
		text := err.Error()
		return []string{strings.ToUpper(text[:1]) + text[1:] + ". Going on without it."}
	}
	return nil
}

// load reads the rows that are new, or older than any asked for before.
func (t *Timeline) load(ctx context.Context, since time.Time) {
	a := &t.archive
	now := time.Now()
	if a.readAt.IsZero() || since.Before(a.since) {
		a.since, a.position, a.readAt = since, 0, time.Time{}
	}
	modified, err := a.store.Modified()
	// Opening SQLite is spared where the file's time shows that it has no news.
	if err == nil && (modified.IsZero() || modified.Before(since) || modified.Equal(a.modified) && modified.Before(a.readAt.Add(-clockGrain))) {
		return
	}
	var marks []*mark
	use := func(body []byte) {
		if m := new(mark); json.Unmarshal(body, m) == nil && m.Key != "" {
			marks = append(marks, link.Scrub(m))
		}
	}
	a.position, err = a.store.Read(ctx, a.minion, a.since, a.position, use)
	// A check, which reads only the recent past, must not write even this.
	if errors.Is(err, store.ErrCutShort) && since.IsZero() && a.store.Mend(ctx) == nil {
		a.position, err = a.store.Read(ctx, a.minion, a.since, a.position, use)
	}
	if err == nil {
		a.readAt, a.modified = now, modified
	}
	t.locked(func() {
		a.readErr = err
		for _, m := range marks {
			if old := a.marks[m.Key]; old == nil || !old.tellsSame(m) {
				a.changes++
			}
			a.marks[m.Key] = m
		}
	})
}

// tellsSame compares what a witness can still change of a mark, but for how long it has held.
func (m *mark) tellsSame(other *mark) bool {
	ours, theirs := m.particulars().Record, other.particulars().Record
	return m.Kind == other.Kind && m.From == other.From && m.To == other.To && m.At.Equal(other.At) && m.Cause == other.Cause &&
		m.Inferred == other.Inferred && m.Ended == other.Ended && len(m.Leaving) == len(other.Leaving) &&
		(ours == nil || theirs == nil || (ours.Result == nil) == (theirs.Result == nil))
}

// update names a mark, and gives it what an earlier run knew better. It changes the mark, so the ledger's own must be copied first.
func (t *Timeline) update(m *mark) *mark {
	logged := m.To
	t.setup.rename(m)
	stored := t.archive.marks[m.Key]
	switch {
	case m.Witness != logWitness:
		*m = link.Scrub(*m) // The log's lines are clean as they come.
	case stored == nil:
	case !stored.Since.Equal(m.Since):
		// In the hour that occurs twice, the run that read the line as it was written knew which it was.
		if stored.Since.After(m.Since) && stored.Since.In(m.Since.Location()).Format(time.DateTime) == m.Since.Format(time.DateTime) {
			*m = *stored
		}
	case m.Kind == link.EventLost && stored.isArrival() && stored.Held.After(m.last()):
		*m = *stored
	case stored.At.Equal(m.At) && stored.isArrival() == m.isArrival():
		m.Held = later(m.Held, stored.Held)
		if m.To == logged && isAddress(m.To) && !t.setup.knows(m.To) {
			m.Kind, m.From, m.To = stored.Kind, stored.From, stored.To
		}
	}
	return m
}

func isAddress(text string) bool {
	_, err := netip.ParseAddr(text)
	return err == nil
}

// unsaved lists the marks that the store lacks or has in an older form. The caller holds mu.
func (t *Timeline) unsaved() []*mark {
	own := t.live.newest(store.MaxEvents / 2)
	// The log's end alone may lack the beginning of its first event.
	if t.followers > 0 && t.log.reach == saltlog.Whole {
		own = slices.Concat(own, t.log.story.newest(sourcedMarks))
	}
	oldest := t.now().Add(-store.MaxAge)
	var marks []*mark
	for _, m := range own {
		if m.At.Before(oldest) || t.followers == 0 && m.Kind == kindStay {
			continue
		}
		m = t.update(new(*m))
		if stored := t.archive.marks[m.Key]; stored == nil || !stored.tellsSame(m) || m.Held.After(stored.Held) {
			marks = append(marks, m)
		}
	}
	return marks
}

// save writes what the store lacks.
func (t *Timeline) save() error {
	t.saving.Lock()
	defer t.saving.Unlock()
	var marks []*mark
	t.locked(func() { marks = t.unsaved() })
	if len(marks) == 0 {
		return nil
	}
	rows := make([]store.Row, 0, len(marks))
	for _, m := range marks {
		body, err := json.Marshal(m)
		if err != nil {
			return err
		}
		rows = append(rows, store.Row{Key: m.Key, At: m.last(), Action: m.particulars().Record != nil, Body: body})
	}
	ctx, cancel := context.WithTimeout(context.Background(), saveTime)
	defer cancel()
	err := t.archive.store.Write(ctx, t.archive.minion, rows)
	t.locked(func() {
		if t.archive.writeErr = err; err == nil {
			for _, m := range marks {
				t.archive.marks[m.Key] = m
			}
		}
	})
	return err
}

// trim bounds what a long run holds in memory to about what the store keeps. The caller holds mu.
func (t *Timeline) trim() {
	const limit = store.MaxEvents + store.MaxActions
	if len(t.live.marks) > 2*limit {
		t.live.marks = slices.Clone(t.live.newest(limit))
	}
	if keep := max(t.log.filled, sourcedMarks); len(t.log.story.marks) > keep+sourcedMarks {
		t.log.story.forget(keep)
	}
	if len(t.archive.marks) > 3*limit {
		byAge := slices.SortedFunc(maps.Values(t.archive.marks), func(a, b *mark) int { return a.last().Compare(b.last()) })
		for _, m := range byAge[:limit] {
			if m.particulars().Record == nil {
				delete(t.archive.marks, m.Key)
			}
		}
	}
}
