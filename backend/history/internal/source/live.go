package source

import (
	"crypto/rand"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"time"

	"saltlink/backend/link"
)

// BlindAfter is the longest pause between two sightings that still counts as watching.
const BlindAfter = 15 * time.Second

// Sighting is a history.Sighting without its addresses.
type Sighting struct {
	At, Started             time.Time
	DaemonKnown, LinksKnown bool
	PID                     int
	Links                   []Link
}

type Link struct {
	Master string
	Local  netip.AddrPort
	Dead   bool
	Silent time.Time
}

// Watcher turns what this run of saltlink sees into entries.
type Watcher struct {
	List
	// Run is the Source of its entries.
	Run    string
	serial int
	// Last is the latest look that saw the processes, and links are those of the latest that saw the sockets too.
	Last    Sighting
	links   []Link
	LinksAt time.Time
	// bareSince is when the daemon was first seen without a link.
	bareSince time.Time
	losses    []*Entry
	stays     map[string]*Entry
	findings  map[string]*finding
	triggers  triggers
}

func NewWatcher() *Watcher { return &Watcher{Run: rand.Text()[:12], stays: map[string]*Entry{}} }

// Note adds an entry as this run's.
func (w *Watcher) Note(e Entry) *Entry {
	w.serial++
	e.Key, e.Source, e.PID = w.Run+"/"+strconv.Itoa(w.serial), w.Run, int32(w.Last.PID)
	e.Since = Earlier(e.Since, e.At)
	return w.add(&e)
}

// Saw takes a look. With several, the minion is meant to hold more than one link.
func (w *Watcher) Saw(s Sighting, several bool) {
	if !s.DaemonKnown {
		return
	}
	w.sawDaemon(s)
	w.Last = s
	if s.PID != 0 && !s.LinksKnown {
		return
	}
	links := s.Links
	if !several && len(links) > 1 {
		// While a switch is under way the old socket can outlast the opening of the new.
		old := max(0, slices.IndexFunc(links, func(l Link) bool { return hasLink(w.links, l) }))
		links = links[old : old+1]
	}
	if !w.LinksAt.IsZero() {
		w.sawLinks(links, s.At, several)
	}
	w.extendStays(links, s.At)
	if len(links) > 0 {
		w.bareSince = time.Time{}
	} else if w.bareSince.IsZero() {
		w.bareSince = s.At
	}
	w.links, w.LinksAt = links, s.At
}

func (w *Watcher) sawDaemon(s Sighting) {
	if s.PID == w.Last.PID {
		return
	}
	if w.Last.PID != 0 {
		w.sawStop(s)
	}
	w.links, w.losses, w.triggers.pending = nil, nil, nil
	w.Last.PID = s.PID
	if s.PID != 0 && !s.Started.IsZero() {
		w.Note(Entry{Kind: link.EventStarted, At: s.Started, Lines: linef("process list: pid %d began", s.PID)})
	}
}

func (w *Watcher) sawStop(s Sighting) {
	at := s.At
	if s.Started.After(w.Last.At) {
		at = s.Started
	}
	for _, loss := range w.losses {
		// Sockets that closed with no word on the bus were the beginning of the shutdown.
		if len(loss.LossLines) == 1 && Within(loss.Left, at, shutdownTime) {
			loss.Kind, loss.From = Stay, ""
		}
	}
	lines := linef("process list: pid %d is gone", w.Last.PID)
	w.Note(Entry{Kind: link.EventStopped, Since: w.Last.At, At: at, Lines: lines})
}

func (w *Watcher) sawLinks(links []Link, at time.Time, several bool) {
	for _, old := range w.links {
		if !hasLink(links, old) {
			loss := w.Note(Entry{
				Kind: link.EventLost, Since: w.LinksAt, Left: at, At: at, From: old.Master, Guessed: true,
				LossLines: linef("socket table: the link from %s to %s is gone", old.Local, old.Master),
			})
			w.losses = append(w.losses, loss)
			w.triggers.explain(loss)
		}
	}
	for _, current := range links {
		if !hasLink(w.links, current) {
			w.arrive(current, at, several)
		}
	}
	for _, loss := range w.losses {
		loss.Held, loss.Particulars = at, &Particulars{StillDown: at}
	}
}

func (w *Watcher) arrive(l Link, at time.Time, several bool) {
	master, lines := l.Master, linef("socket table: a link from %s to %s is up", l.Local, l.Master)
	w.triggers.forget(master, w.LinksAt)
	index := slices.IndexFunc(w.losses, func(loss *Entry) bool { return !several || loss.From == master })
	if index < 0 {
		since := Earlier(w.bareSince, w.LinksAt)
		w.Note(Entry{Kind: link.EventConnected, Since: since, At: at, To: master, Lines: lines})
		return
	}
	move := w.losses[index]
	w.losses = slices.Delete(w.losses, index, index+1)
	if !move.Guessed { // A bus event has dated the move more closely than the looks do.
		w.triggers.forget(master, move.Left)
	}
	move.arrive(master, at)
	move.Lines = lines
	if move.Cause == link.CauseFailback || w.triggers.failback == move {
		move.MakeFailback()
	}
	w.Changes++
}

// extendStays records where the minion is: on each live link, or on none. A dead link is a stay away from its master.
func (w *Watcher) extendStays(links []Link, at time.Time) {
	places := map[string]Entry{}
	for _, l := range links {
		if socket := fmt.Sprintf("%d %s", w.Last.PID, l.Local); l.Dead {
			places["dead "+socket] = Entry{At: Earlier(at, l.Silent), From: l.Master}
		} else {
			places[socket] = Entry{At: at, To: l.Master}
		}
	}
	if len(places) == 0 {
		places[""] = Entry{At: at}
	}
	watching := !at.Before(w.LinksAt) && Within(at, w.LinksAt, BlindAfter)
	for socket, stay := range w.stays {
		if watching {
			if stay.Held.Equal(stay.At) {
				w.Changes++ // only now is it long enough to be a period
			}
			stay.Held = at
		}
		if _, still := places[socket]; !still || !watching {
			delete(w.stays, socket)
		}
	}
	for socket, stay := range places {
		if w.stays[socket] == nil {
			stay.Kind, stay.Held, stay.Particulars = Stay, at, &Particulars{Socket: socket}
			w.stays[socket] = w.Note(stay)
		}
	}
}

func linef(format string, args ...any) []string { return []string{fmt.Sprintf(format, args...)} }

func hasLink(links []Link, wanted Link) bool {
	return slices.ContainsFunc(links, func(l Link) bool { return l.Local == wanted.Local })
}
