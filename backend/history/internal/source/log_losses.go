package source

import (
	"slices"
	"time"

	"saltlink/backend/link"
	"saltlink/internal/list"
	"saltlink/probes/saltlog"
)

// aliveJobTime is how soon after the alive check's start a loss must come to be its doing.
const aliveJobTime = 2500 * time.Millisecond

// A loss is a move with no proven end yet.
type loss struct {
	move *Entry
	// target is the master that the daemon tried last, at triedAt.
	target  string
	triedAt time.Time
	// A failback logs that it tries the next master, but not that it moves the old one to the end of the list.
	trying, moving bool
}

func lossAt(e saltlog.Entry) Entry {
	return Entry{Kind: link.EventLost, Left: e.At, From: e.Master, LossLines: []string{e.Line()}}
}

func (w *writer) lost(e saltlog.Entry) {
	if w.links <= 1 {
		w.prove(e.Master)
	} else if w.lossOf(e.Master) != nil {
		return
	}
	w.leave(e.Master, e.At)
	move := lossAt(e)
	if w.aliveJob.Master == e.Master && !e.At.IsZero() && Within(w.aliveJob.At, e.At, aliveJobTime) {
		move.Cause = link.CauseAliveCheck
	}
	if w.justSaid(link.CodeMasterUnreachable, e.At) {
		move.Cause = link.CauseClosedStream
	}
	w.aliveJob, w.coming, w.comingIsSure, w.bursts = saltlog.Entry{}, "", false, bursts{}
	w.losses = append(w.losses, &loss{move: w.note(e, move)})
}

// prove ends an open loss on the evidence that the daemon has since been on the master.
func (w *writer) prove(master string) {
	if len(w.losses) == 0 {
		return
	}
	l := w.losses[0]
	if l.target == master {
		l.move.Inferred = true
		w.arrive(l, master, l.triedAt)
	}
	w.losses = nil
}

// leave ends the stay on a master, and names it if the log has not yet.
func (w *writer) leave(master string, at time.Time) {
	index := slices.IndexFunc(w.stays, func(stay *Entry) bool { return stay.To == master })
	if index < 0 {
		index = slices.IndexFunc(w.stays, func(stay *Entry) bool {
			return stay.Kind == link.EventConnected && (stay.To == "" || stay.Inferred)
		})
	}
	if index >= 0 {
		stay := w.stays[index]
		stay.To, stay.Held, stay.Inferred = master, at, stay.Inferred && stay.Kind != link.EventConnected
		w.stays = slices.Delete(w.stays, index, index+1)
	}
	if w.links <= 1 {
		w.stays = nil
	}
}

func (w *writer) lossOf(master string) *loss {
	for _, l := range slices.Backward(w.losses) {
		if w.links <= 1 || l.move.From == master || master == "" {
			return l
		}
	}
	return nil
}

func (w *writer) progress(e saltlog.Entry) {
	l := w.lossOf(e.Master)
	switch {
	case e.Kind == saltlog.Reinitialising:
		w.coming, w.comingIsSure = e.Master, true
		if l != nil {
			l.target, l.triedAt, l.move.Lines = e.Master, e.At, []string{e.Line()}
		}
	case e.Kind == saltlog.AttemptFailed:
		w.coming = ""
		if l != nil {
			l.move.Detoured = true
			l.move.LossLines = addLine(l.move.LossLines, e)
		}
	case l != nil && e.Kind == saltlog.Moving:
		l.moving = true
	case l != nil:
		l.trying = true
	}
}

func (w *writer) ready(e saltlog.Entry) {
	master, sure := w.coming, w.comingIsSure
	if e.Kind == saltlog.Reestablished {
		master, sure = e.Master, true
	}
	w.coming, w.comingIsSure = "", false
	l := w.lossOf(master)
	switch {
	case l != nil && (master != "" || w.links <= 1):
		l.move.Lines = append(l.move.Lines, e.Line())
		w.arrive(l, master, e.At)
	case master == "" || !slices.ContainsFunc(w.stays, func(stay *Entry) bool { return stay.To == master }):
		connected := Entry{
			Kind: link.EventConnected, To: master, Inferred: master != "" && !sure, Lines: []string{e.Line()},
		}
		if w.start != nil && len(w.stays) == 0 {
			connected.Since, w.start.Held = w.start.At, e.At
		}
		w.stays = append(list.Last(w.stays, maxListed), w.note(e, connected))
		w.clearComplaints(master)
	}
}

func (w *writer) arrive(l *loss, master string, at time.Time) {
	move := l.move
	move.arrive(master, at)
	if master == "" && !l.moving {
		move.Kind = link.EventReconnect
	}
	if !l.moving && (master == w.first || w.first == "" && l.trying) {
		move.MakeFailback()
	} else if !l.moving && w.first == "" {
		move.Guessed = true
	}
	w.losses = slices.DeleteFunc(w.losses, func(other *loss) bool { return other == l })
	w.stays = append(w.stays, move)
	w.clearComplaints(master)
	w.reader.Changes++
}

// maxLines bounds the source lines of one event. The last is always kept.
const maxLines = 6

func addLine(lines []string, e saltlog.Entry) []string {
	if len(lines) >= maxLines {
		lines = slices.Clip(lines[:maxLines-1])
	}
	return append(lines, e.Line())
}
