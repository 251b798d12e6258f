package history

import (
	"slices"
	"strings"
	"time"

	"saltlink/backend/link"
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

func (p *process) addressChanged(e saltlog.Entry) {
	b := &p.bursts
	if len(p.losses) > 0 && b.current == nil {
		return
	}
	if e.Cut {
		if e.To = b.complete(e.To); e.To == "" {
			return
		}
	}
	switch {
	case b.lone != nil && b.lone.Master == e.Master && within(b.lone.At, e.At, burstTime):
		p.beginBurst(*b.lone)
		p.goOn(e)
	case b.lone == nil && b.current != nil && b.current.move.From == e.Master && !b.current.move.Detoured && within(b.lastAt, e.At, burstTime):
		p.goOn(e)
	default:
		p.settle()
		b.lone = new(e) // &e would put every entry on the heap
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
	if known = slices.DeleteFunc(known, func(address string) bool { return !strings.HasPrefix(address, cut) }); len(known) == 1 {
		return known[0]
	}
	return ""
}

func (p *process) beginBurst(e saltlog.Entry) {
	b := &p.bursts
	// Only a daemon that thinks itself connected begins a switch.
	p.prove(e.Master)
	p.leave(e.Master, e.At)
	if b.current == nil {
		b.home = e.Master
	} else if order := append(b.targets, b.current.move.From); len(order) > 1 { //nolint:gocritic // targets is replaced below
		b.next = order[max(0, slices.IndexFunc(order, func(address string) bool { return address != e.Master }))]
	}
	b.failback = e.To == b.home && b.next != b.home
	move := p.note(e, mark{Kind: link.EventLost, Left: e.At, From: e.Master, Inferred: true, Guessed: true, Leaving: []string{e.Line()}})
	b.lone, b.current, b.targets, b.tried = nil, &loss{move: move, moving: true, target: e.Master, triedAt: e.At}, []string{e.To}, nil
	p.losses = []*loss{b.current}
}

func (p *process) goOn(e saltlog.Entry) {
	b := &p.bursts
	b.lastAt = e.At
	b.current.move.Leaving = addLine(b.current.move.Leaving, e)
	if !slices.Contains(b.targets, e.To) && len(b.targets) < maxProcesses {
		b.targets = append(b.targets, e.To)
		p.fail()
		return
	}
	b.tried = nil
	p.try(e)
	if b.failback {
		markFailback(b.current.move)
	}
}

// settle takes a lone line for a further attempt, if it goes on from the address that was tried last.
func (p *process) settle() {
	b := &p.bursts
	e := b.lone
	if b.lone = nil; e == nil || b.current == nil || e.Master != b.current.target {
		return
	}
	if len(p.losses) > 0 || within(b.current.triedAt, e.At, attemptTime) {
		b.current.move.Detoured = true
		b.current.move.Leaving = addLine(b.current.move.Leaving, *e)
		p.try(*e)
	}
}

// try notes an attempt. The first at another master counts as a success until something says otherwise.
func (p *process) try(e saltlog.Entry) {
	b := &p.bursts
	p.fail()
	b.current.target, b.current.triedAt = e.To, e.At
	if e.To == b.current.move.From || slices.Contains(b.tried, e.To) || len(b.tried) > len(b.targets) {
		return
	}
	b.tried = append(b.tried, e.To)
	b.current.move.Sources = b.current.move.Leaving
	p.arrive(b.current, e.To, e.At)
}

// fail turns the latest inferred switch back into a loss.
func (p *process) fail() {
	move := p.bursts.current.move
	move.Kind, move.To, move.At, move.Sources = link.EventLost, "", move.Left, nil
	p.stays, p.losses = nil, []*loss{p.bursts.current}
	p.story.changes++
}

// refused takes an error as the failure of the attempt that it follows.
func (p *process) refused(e saltlog.Entry) {
	l := p.bursts.current
	limit := refusalTime
	if e.Kind == saltlog.NoMasterLeft {
		limit = attemptTime
	}
	if l == nil || e.Kind == saltlog.DNSFailure || e.Kind == saltlog.ConnectFailed && e.Master != l.target {
		return
	}
	if len(p.losses) == 0 && !within(l.triedAt, e.At, limit) {
		return
	}
	p.fail()
	if e.Kind == saltlog.KeyPending {
		l.triedAt, l.move.Detoured = e.At.Add(e.Wait), true
		if e.At.IsZero() {
			l.triedAt = e.At
		}
	}
}

// confirm takes the sight of the daemon on a master as proof of what its last lines only suggest.
func (s *story) confirm(sighting Sighting, names setup) {
	p := s.writer(sighting.PID)
	if p == nil || p.lastAt.Before(sighting.Started.Add(-slack)) || !p.lastAt.Before(sighting.At) {
		return
	}
	for _, l := range sighting.Links {
		if l.Dead {
			continue
		}
		if b := p.bursts; b.current != nil && b.lone == nil && len(p.losses) > 0 && names.name(b.current.target) == l.Master {
			b.current.triedAt, b.current.move.Sources = earlier(b.current.triedAt, sighting.At), b.current.move.Leaving
			p.prove(b.current.target)
		}
		for _, stay := range p.stays {
			if stay.To == "" && len(p.stays) == 1 && len(sighting.Links) == 1 && !names.activeActive() {
				stay.To = l.Master
				s.changes++
			}
			if names.rename(new(*stay)).To == l.Master {
				stay.Held = later(stay.Held, sighting.At)
			}
		}
	}
}
