package source

import (
	"slices"
	"strings"
	"time"

	"saltlink/backend/link"
	"saltlink/internal/list"
	"saltlink/probes/saltlog"
)

// At its default log level a minion that leaves master A logs only "Master ip address changed". It first resolves
// every master, in the order in which it will try them (A to B, A to C), and then the one that it tries (A to B).
// Each failed attempt adds a lone line (B to C). Lone lines are also all that a start or salt-call logs.
const (
	// burstTime is the longest pause within a burst.
	burstTime = 3 * time.Second
	// attemptTime is how long one attempt can take with Salt's default time-outs.
	attemptTime = 8 * time.Minute
	// refusalTime is how soon an error must follow an attempt to be its failure.
	refusalTime = 10 * time.Second
)

type bursts struct {
	// lone is a line that may yet turn out to begin a burst.
	lone *saltlog.Entry
	// current is the latest burst's move. targets are the addresses that it resolved, and tried those that it tried.
	current        *loss
	lastAt         time.Time
	targets, tried []string
	// home is where the daemon first was, and next is where a failover would go first.
	home, next string
	failback   bool
}

func (w *writer) addressChanged(e saltlog.Entry) {
	b := &w.bursts
	if len(w.losses) > 0 && b.current == nil {
		return
	}
	if e.Cut {
		if e.To = b.complete(e.To); e.To == "" {
			return
		}
	}
	switch {
	case b.lone != nil && b.lone.Master == e.Master && Within(b.lone.At, e.At, burstTime):
		w.beginBurst(*b.lone)
		w.goOn(e)
	case b.lone == nil && b.current != nil && b.current.move.From == e.Master && !b.current.move.Detoured &&
		Within(b.lastAt, e.At, burstTime):
		w.goOn(e)
	default:
		w.settle()
		b.lone = new(e) // &e would put every line on the heap
	}
}

// complete makes whole an address at which the file breaks off, if just one that the daemon has named fits.
func (b *bursts) complete(cut string) string {
	known := slices.Clone(b.targets)
	if b.lone != nil {
		known = []string{b.lone.To}
	} else if b.current != nil {
		known = append(known, b.current.move.From)
	}
	if slices.Contains(known, cut) {
		return cut
	}
	known = slices.DeleteFunc(known, func(address string) bool { return !strings.HasPrefix(address, cut) })
	if len(known) == 1 {
		return known[0]
	}
	return ""
}

func (w *writer) beginBurst(e saltlog.Entry) {
	b := &w.bursts
	// Only a daemon that thinks itself connected begins a switch.
	w.prove(e.Master)
	w.leave(e.Master, e.At)
	if b.current == nil {
		b.home = e.Master
	} else if order := append(slices.Clip(b.targets), b.current.move.From); len(order) > 1 {
		b.next = order[max(0, slices.IndexFunc(order, func(address string) bool { return address != e.Master }))]
	}
	b.failback = e.To == b.home && b.next != b.home
	move := w.note(e, lossAt(e))
	move.Inferred, move.Guessed = true, true
	b.current = &loss{move: move, moving: true, target: e.Master, triedAt: e.At}
	b.lone, b.targets, b.tried = nil, []string{e.To}, nil
	w.losses = []*loss{b.current}
}

func (w *writer) goOn(e saltlog.Entry) {
	b := &w.bursts
	b.lastAt = e.At
	b.current.move.LossLines = addLine(b.current.move.LossLines, e)
	if !slices.Contains(b.targets, e.To) && len(b.targets) < maxListed {
		b.targets = append(b.targets, e.To)
		w.fail()
		return
	}
	b.tried = nil
	w.try(e)
	if b.failback {
		b.current.move.MakeFailback()
	}
}

// settle takes a lone line for a further attempt, if it goes on from the address that was tried last.
func (w *writer) settle() {
	b := &w.bursts
	e := b.lone
	if b.lone = nil; e == nil || b.current == nil || e.Master != b.current.target {
		return
	}
	if len(w.losses) > 0 || Within(b.current.triedAt, e.At, attemptTime) {
		b.current.move.Detoured = true
		b.current.move.LossLines = addLine(b.current.move.LossLines, *e)
		w.try(*e)
	}
}

// try notes an attempt. The first at another master counts as a success until something says otherwise.
func (w *writer) try(e saltlog.Entry) {
	b := &w.bursts
	w.fail()
	b.current.target, b.current.triedAt = e.To, e.At
	if e.To == b.current.move.From || slices.Contains(b.tried, e.To) || len(b.tried) > len(b.targets) {
		return
	}
	b.tried = append(b.tried, e.To)
	b.current.move.Lines = b.current.move.LossLines
	w.arrive(b.current, e.To, e.At)
}

// fail turns the latest inferred switch back into a loss.
func (w *writer) fail() {
	move := w.bursts.current.move
	move.Kind, move.To, move.At, move.Lines = link.EventLost, "", move.Left, nil
	w.stays, w.losses = nil, []*loss{w.bursts.current}
	w.reader.Changes++
}

// refused takes an error as the failure of the attempt that it follows.
func (w *writer) refused(e saltlog.Entry) {
	l := w.bursts.current
	limit := refusalTime
	if e.Kind == saltlog.NoMasterLeft {
		limit = attemptTime
	}
	if l == nil || e.Kind == saltlog.DNSFailure || e.Kind == saltlog.ConnectFailed && e.Master != l.target {
		return
	}
	if len(w.losses) == 0 && !Within(l.triedAt, e.At, limit) {
		return
	}
	w.fail()
	if e.Kind == saltlog.KeyPending {
		l.triedAt, l.move.Detoured = e.At.Add(e.Wait), true
		if e.At.IsZero() {
			l.triedAt = e.At
		}
	}
}

// Confirm takes the sight of the daemon on a master as proof of what its last lines only suggest.
func (l *Log) Confirm(sighting Sighting, masters Masters) {
	w := l.withPID(sighting.PID)
	if l.Problem != "" || w == nil || w.lastAt.Before(sighting.Started.Add(-Slack)) || !w.lastAt.Before(sighting.At) {
		return
	}
	for _, seen := range sighting.Links {
		if seen.Dead {
			continue
		}
		open := w.bursts.current
		if open != nil && w.bursts.lone == nil && len(w.losses) > 0 && masters.Name(open.target) == seen.Master {
			open.triedAt, open.move.Lines = Earlier(open.triedAt, sighting.At), open.move.LossLines
			// A link says nothing of a key that the daemon still waits to try again.
			waiting := list.Where(w.complaints, func(c complaint) bool { return c.retry.After(sighting.At) })
			w.prove(open.target)
			w.complaints = append(w.complaints, waiting...)
		}
		for _, stay := range w.stays {
			if stay.To == "" && len(w.stays) == 1 && len(sighting.Links) == 1 && !masters.ActiveActive() {
				stay.To = seen.Master
				l.Changes++
			}
			if masters.Rename(new(*stay)).To == seen.Master {
				stay.Held = Later(stay.Held, sighting.At)
			}
		}
	}
}
