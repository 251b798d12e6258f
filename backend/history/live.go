package history

import (
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"time"

	"saltlink/backend/link"
)

// Sighting is one look at the process list and the socket table.
type Sighting struct {
	At time.Time
	// DaemonKnown is false when the processes could not be seen. With it, a PID of 0 means that no daemon runs.
	DaemonKnown bool
	PID         int
	Started     time.Time
	// LinksKnown is false when the daemon's sockets could not be seen.
	LinksKnown bool
	Links      []Link
	// Addresses names the masters, as configured, by address. Entries are remembered from look to look.
	Addresses map[netip.Addr]string
}

// Link is the daemon's connection to a master's publish port.
type Link struct {
	// Master is the name as configured.
	Master string
	Local  netip.AddrPort
	// Dead marks a connection that cannot carry jobs. Its time counts as time on no master.
	Dead bool
}

const (
	// blindAfter is the longest pause between two looks that still counts as watching.
	blindAfter = 15 * time.Second
	// shutdownTime is how long a stopping daemon can outlive its sockets.
	shutdownTime = 30 * time.Second
)

// A watcher turns this process's looks and bus events into marks.
type watcher struct {
	ledger
	run    string
	serial int
	// last is the latest look that saw the processes, and links are those of the latest that saw the sockets too.
	last    Sighting
	links   []Link
	linksAt time.Time
	// bareSince is when the daemon was first seen without a link.
	bareSince time.Time
	losses    []*mark
	stays     map[string]*mark
	findings  map[string]*trouble
	signals   signals
}

func (w *watcher) note(m mark) *mark {
	w.serial++
	m.Key, m.Witness, m.PID = w.run+"/"+strconv.Itoa(w.serial), w.run, int32(w.last.PID)
	m.Since = earlier(m.Since, m.At)
	return w.add(&m)
}

func (w *watcher) saw(s Sighting, several bool) {
	if !s.DaemonKnown {
		return
	}
	w.sawDaemon(s)
	w.last = s
	if s.PID != 0 && !s.LinksKnown {
		return
	}
	links := slices.Clone(s.Links)
	if !several && len(links) > 1 {
		// While a switch is under way the old socket can outlast the opening of the new.
		old := max(0, slices.IndexFunc(links, func(l Link) bool { return hasLink(w.links, l) }))
		links = links[old : old+1]
	}
	if !w.linksAt.IsZero() {
		w.sawLinks(links, s.At, several)
	}
	w.extendStays(links, s.At)
	if len(links) > 0 {
		w.bareSince = time.Time{}
	} else if w.bareSince.IsZero() {
		w.bareSince = s.At
	}
	w.links, w.linksAt = links, s.At
}

func (w *watcher) sawDaemon(s Sighting) {
	if s.PID == w.last.PID {
		return
	}
	if w.last.PID != 0 {
		w.sawStop(s)
	}
	w.links, w.losses, w.signals.pending = nil, nil, nil
	w.last.PID = s.PID
	if s.PID != 0 && !s.Started.IsZero() {
		w.note(mark{Kind: link.EventStarted, At: s.Started, Sources: []string{fmt.Sprintf("process list: pid %d began", s.PID)}})
	}
}

func (w *watcher) sawStop(s Sighting) {
	at := s.At
	if s.Started.After(w.last.At) {
		at = s.Started
	}
	for _, loss := range w.losses {
		// Sockets that closed with no word on the bus were the beginning of the shutdown.
		if len(loss.Leaving) == 1 && within(loss.Left, at, shutdownTime) {
			loss.Kind, loss.From = kindStay, ""
		}
	}
	w.note(mark{Kind: link.EventStopped, Since: w.last.At, At: at, Sources: []string{fmt.Sprintf("process list: pid %d is gone", w.last.PID)}})
}

func (w *watcher) sawLinks(links []Link, at time.Time, several bool) {
	for _, old := range w.links {
		if !hasLink(links, old) {
			loss := w.note(mark{
				Kind: link.EventLost, Since: w.linksAt, Left: at, At: at, From: old.Master, Guessed: true,
				Leaving: []string{fmt.Sprintf("socket table: the link from %s to %s is gone", old.Local, old.Master)},
			})
			w.losses = append(w.losses, loss)
			w.signals.explain(loss)
		}
	}
	for _, current := range links {
		if !hasLink(w.links, current) {
			w.arrive(current.Master, at, several, fmt.Sprintf("socket table: a link from %s to %s is up", current.Local, current.Master))
		}
	}
	for _, loss := range w.losses {
		loss.Held, loss.Particulars = at, &Particulars{StillDown: at}
	}
}

func (w *watcher) arrive(master string, at time.Time, several bool, source string) {
	index := slices.IndexFunc(w.losses, func(loss *mark) bool { return !several || loss.From == master })
	if index < 0 {
		w.note(mark{Kind: link.EventConnected, Since: earlier(w.bareSince, w.linksAt), At: at, To: master, Sources: []string{source}})
		return
	}
	move := w.losses[index]
	w.losses = slices.Delete(w.losses, index, index+1)
	move.Kind, move.At, move.Held, move.To, move.Sources = switchKind(move.From, master), at, time.Time{}, master, []string{source}
	if move.Cause == link.CauseFailback || w.signals.failback == move {
		markFailback(move)
	}
	w.changes++
}

func markFailback(move *mark) {
	if move.Kind == link.EventFailover {
		move.Kind = link.EventFailback
	}
}

// extendStays records where the minion is: on each live link, or on none.
func (w *watcher) extendStays(links []Link, at time.Time) {
	places := map[string]string{}
	for _, l := range links {
		if !l.Dead {
			places[fmt.Sprintf("%d %s", w.last.PID, l.Local)] = l.Master
		}
	}
	if len(places) == 0 {
		places[""] = ""
	}
	watching := !at.Before(w.linksAt) && within(at, w.linksAt, blindAfter)
	for socket, stay := range w.stays {
		if watching {
			if stay.Held.Equal(stay.At) {
				w.changes++ // only now is it long enough to be a period
			}
			stay.Held = at
		}
		if _, still := places[socket]; !still || !watching {
			delete(w.stays, socket)
		}
	}
	for socket, master := range places {
		if w.stays[socket] == nil {
			w.stays[socket] = w.note(mark{Kind: kindStay, At: at, Held: at, To: master, Particulars: &Particulars{Socket: socket}})
		}
	}
}

func hasLink(links []Link, wanted Link) bool {
	return slices.ContainsFunc(links, func(l Link) bool { return l.Local == wanted.Local })
}
