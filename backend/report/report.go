// Package report saves what is known of minions as one archive for a ticket, and opens such an archive again.
package report

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"saltlink/backend/diagnose"
	"saltlink/backend/link"
	"saltlink/internal/list"
)

const (
	// format is the version of the archive. A release opens every version up to its own.
	format = 1
	// maxEvents is shared between the minions of a report, each of which keeps at least minEvents.
	maxEvents = 20000
	minEvents = 20
	atOnce    = 16
	// historyTime is how long a timeline may take to read. Past it, the report goes without.
	historyTime = time.Minute
)

// Options say what goes into a report.
type Options struct {
	// Mask replaces names and addresses, each with the same stand-in everywhere.
	Mask bool
	// Version is saltlink's own.
	Version string
	// Depth is that of the look; empty means quick.
	Depth link.Depth
	// Query narrows the timeline.
	Query link.Query
}

type document struct {
	Schema   int       `json:"schema"`
	Format   int       `json:"format"`
	Created  time.Time `json:"created"`
	Saltlink string    `json:"saltlink"`
	Platform string    `json:"platform"`
	Masked   bool      `json:"masked"`
	Minions  []entry   `json:"minions"`
}

// An entry is one minion. The verdict is kept beside the facts, so that it reads the same after the rules have changed.
type entry struct {
	Snapshot link.Snapshot `json:"snapshot"`
	// Observation is null where the host could not be reached.
	Observation json.RawMessage `json:"observation"`
	History     link.History    `json:"history"`
}

func collect(ctx context.Context, minions []link.Minion, o Options) (document, error) {
	d := document{
		Schema: link.Schema, Format: format, Created: time.Now().Truncate(time.Second),
		Saltlink: o.Version, Platform: runtime.GOOS + "/" + runtime.GOARCH, Minions: make([]entry, len(minions)),
	}
	o.Depth = cmp.Or(o.Depth, link.Quick)
	var group errgroup.Group
	group.SetLimit(atOnce)
	for i, minion := range minions {
		group.Go(func() (err error) {
			d.Minions[i], err = look(ctx, minion, o, max(minEvents, maxEvents/len(minions)))
			return err
		})
	}
	return d, cmp.Or(group.Wait(), ctx.Err())
}

func look(ctx context.Context, minion link.Minion, o Options, limit int) (entry, error) {
	var e entry
	observation, err := minion.Observe(ctx, o.Depth)
	if saved, isSaved := minion.(savedMinion); isSaved {
		e.Snapshot, e.Observation = saved.Snapshot, saved.Observation
	} else if err != nil {
		e.Snapshot = minion.Check(ctx, o.Depth)
	} else {
		e.Snapshot = link.Scrub(diagnose.Diagnose(observation))
		if e.Observation, err = json.Marshal(observation); err != nil {
			return e, err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, historyTime)
	defer cancel()
	if e.History, err = minion.History(ctx, o.Query); err != nil {
		e.History = link.History{Notes: []string{link.Clean("The timeline could not be read: " + err.Error())}}
	}
	e.History = newest(e.History, limit)
	return e, nil
}

func newest(h link.History, limit int) link.History {
	if left := len(h.Events) - limit; left > 0 {
		h.Events = h.Events[left:]
		h.Periods = list.Where(h.Periods, func(p link.Period) bool { return !p.End.Before(h.Events[0].At) })
		h.Notes = append(slices.Clip(h.Notes),
			fmt.Sprintf("The report leaves out the oldest %s.", link.Count(left, "event", "events")))
	}
	h.Events, h.Findings, h.Periods = link.List(h.Events), link.List(h.Findings), link.List(h.Periods)
	return h
}
