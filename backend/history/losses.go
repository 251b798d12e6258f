package history

import (
	"slices"
	"time"

	"saltlink/backend/link"
	"saltlink/probes/saltlog"
)

// aliveJobTime is how soon after the alive check's start a loss must come to be its doing.
const aliveJobTime = 2500 * time.Millisecond

// A loss is a move with no proven end yet.
type loss struct {
	move *mark
	// target is the master that the daemon tried last, at triedAt.
	target  string
	triedAt time.Time
	// A failback logs that it tries the next master, but not that it moves the old one to the end of the list.
	trying, moving bool
}

func (p *process) lost(e saltlog.Entry) {
	if p.links <= 1 {
		p.prove(e.Master)
	} else if p.lossOf(e.Master) != nil {
		return
	}
	p.leave(e.Master, e.At)
	move := mark{Kind: link.EventLost, Left: e.At, From: e.Master, Leaving: []string{e.Line()}}
	if p.aliveJob.Master == e.Master && !e.At.IsZero() && within(p.aliveJob.At, e.At, aliveJobTime) {
		move.Cause = link.CauseAliveCheck
	}
	for _, c := range p.complaints {
		if c.Code == link.CodeMasterUnreachable && within(c.At, e.At, time.Second) {
			move.Cause = link.CauseClosedStream
		}
	}
	p.aliveJob, p.coming, p.comingIsSure, p.bursts = saltlog.Entry{}, "", false, bursts{}
	p.losses = append(p.losses, &loss{move: p.note(e, move)})
}

// prove ends an open loss on the evidence that the daemon has since been on the master.
func (p *process) prove(master string) {
	if len(p.losses) == 0 {
		return
	}
	l := p.losses[0]
	if l.target == master {
		l.move.Inferred = true
		p.arrive(l, master, l.triedAt)
	}
	p.losses = nil
}

// leave ends the stay on a master, and names it if the log has not yet.
func (p *process) leave(master string, at time.Time) {
	index := slices.IndexFunc(p.stays, func(stay *mark) bool { return stay.To == master })
	if index < 0 {
		index = slices.IndexFunc(p.stays, func(stay *mark) bool { return stay.Kind == link.EventConnected && (stay.To == "" || stay.Inferred) })
	}
	if index >= 0 {
		stay := p.stays[index]
		stay.To, stay.Held, stay.Inferred = master, at, stay.Inferred && stay.Kind != link.EventConnected
		p.stays = slices.Delete(p.stays, index, index+1)
	}
	if p.links <= 1 {
		p.stays = nil
	}
}

func (p *process) lossOf(master string) *loss {
	for _, l := range slices.Backward(p.losses) {
		if p.links <= 1 || l.move.From == master || master == "" {
			return l
		}
	}
	return nil
}

func (p *process) progress(e saltlog.Entry) {
	l := p.lossOf(e.Master)
	switch {
	case e.Kind == saltlog.Reinitialising:
		p.coming, p.comingIsSure = e.Master, true
		if l != nil {
			l.target, l.triedAt, l.move.Sources = e.Master, e.At, []string{e.Line()}
		}
	case e.Kind == saltlog.AttemptFailed:
		p.coming = ""
		if l != nil {
			l.move.Detoured = true
			l.move.Leaving = addLine(l.move.Leaving, e)
		}
	case l != nil && e.Kind == saltlog.Moving:
		l.moving = true
	case l != nil:
		l.trying = true
	}
}

func (p *process) ready(e saltlog.Entry) {
	master, sure := p.coming, p.comingIsSure
	if e.Kind == saltlog.Reestablished {
		master, sure = e.Master, true
	}
	p.coming, p.comingIsSure = "", false
	l := p.lossOf(master)
	switch {
	case l != nil && (master != "" || p.links <= 1):
		l.move.Sources = append(l.move.Sources, e.Line())
		p.arrive(l, master, e.At)
	case master == "" || !slices.ContainsFunc(p.stays, func(stay *mark) bool { return stay.To == master }):
		connected := mark{Kind: link.EventConnected, To: master, Inferred: master != "" && !sure, Sources: []string{e.Line()}}
		if p.start != nil && len(p.stays) == 0 {
			connected.Since, p.start.Held = p.start.At, e.At
		}
		p.stays = append(p.stays[max(0, len(p.stays)-maxProcesses):], p.note(e, connected))
		p.clearComplaints(master)
	}
}

// arrive completes a move.
func (p *process) arrive(l *loss, master string, at time.Time) {
	move := l.move
	move.Kind, move.To, move.At, move.Held = switchKind(move.From, master), master, at, time.Time{}
	if master == "" && !l.moving {
		move.Kind = link.EventReconnect
	}
	if !l.moving && (master == p.first || p.first == "" && l.trying) {
		markFailback(move)
	} else if !l.moving && p.first == "" {
		move.Guessed = true
	}
	p.losses = slices.DeleteFunc(p.losses, func(other *loss) bool { return other == l })
	p.stays = append(p.stays, move)
	p.clearComplaints(master)
	p.story.changes++
}

// maxLines bounds the source lines of one event. The last is always kept.
const maxLines = 6

func addLine(lines []string, e saltlog.Entry) []string {
	if len(lines) >= maxLines {
		lines = slices.Clip(lines[:maxLines-1])
	}
	return append(lines, e.Line())
}
