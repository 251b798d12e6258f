package history

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"saltlink/backend/link"
	"saltlink/probes/saltlog"
)

const (
	// maxProcesses is how many writers of one log are told apart at a time.
	maxProcesses = 32
	// sourcedMarks is how many of the newest marks keep their lines, which take most of a long history's memory.
	sourcedMarks = 5000
)

// A story turns the entries of a log into marks.
type story struct {
	ledger
	// processes are in order of their last line.
	processes []*process
	// keys holds the part of the log that each mark came from, so that overlapping parts tell it once.
	keys map[string]int32
	part int32
	// names are the masters that were named last.
	names []string
	// untimed means that an entry had no time, and rewound is the first at which the clock went back.
	untimed       bool
	last, rewound time.Time
	// thinned means that old marks have lost their lines. Marks after until do not count as newer.
	thinned bool
	until   time.Time
}

// A process is one writer of the log: the daemon, a job or salt-call.
type process struct {
	story *story
	pid   int
	// daemon means that it has logged what only the daemon does.
	daemon bool
	lastAt time.Time
	// links counts the links that it holds at once.
	links       int
	start, stop *mark
	stays       []*mark
	losses      []*loss
	// first is the first master of its list, and coming the one that it is about to be ready on.
	first, coming string
	comingIsSure  bool
	aliveJob      saltlog.Entry
	bursts        bursts
	complaints    []complaint
}

func newStory() *story { return &story{keys: map[string]int32{}} }

// nextPart begins another file, which may repeat lines of those before.
func (s *story) nextPart() { s.part, s.last = s.part+1, time.Time{} }

func (s *story) read(e saltlog.Entry) {
	if e.At.IsZero() {
		s.untimed = true
	} else {
		if s.rewound.IsZero() && s.last.Sub(e.At) > time.Minute {
			s.rewound = e.At
		}
		s.last = e.At
	}
	e.Master, e.To = s.shared(e.Master), s.shared(e.To)
	p := s.process(e.PID)
	if e.Kind == saltlog.AddressChanged {
		p.addressChanged(e)
	} else if !e.Cut {
		p.settle()
		p.read(e)
	}
	p.lastAt = e.At
	for _, l := range p.losses {
		l.move.Held = e.At
	}
}

// shared returns the one copy of a name. An entry's is a part of its message, which a mark would otherwise keep alive.
func (s *story) shared(name string) string {
	if name == "" {
		return ""
	}
	if index := slices.Index(s.names, name); index >= 0 {
		return s.names[index]
	}
	name = strings.Clone(name)
	s.names = append(s.names[max(0, len(s.names)-maxProcesses):], name)
	return name
}

// settle takes each lone address line from before the time for what it is: no burst can follow it any more.
func (s *story) settle(before time.Time) {
	for _, p := range s.processes {
		if p.lastAt.Before(before) {
			p.settle()
		}
	}
}

func (s *story) process(pid int) *process {
	last := len(s.processes) - 1
	if last >= 0 && s.processes[last].pid == pid {
		return s.processes[last]
	}
	index := slices.IndexFunc(s.processes, func(p *process) bool { return p.pid == pid })
	p := &process{story: s, pid: pid}
	if index >= 0 {
		p = s.processes[index]
	} else if len(s.processes) == maxProcesses {
		index = slices.IndexFunc(s.processes, func(p *process) bool { return !p.daemon })
		if index < 0 || index > maxProcesses/2 {
			index = 0
		}
		s.processes[index].settle()
	}
	if index >= 0 {
		s.processes = slices.Delete(s.processes, index, index+1)
	}
	s.processes = append(s.processes, p)
	return p
}

// note adds a mark that begins with the entry. Its key holds the time as written, so it is the same in any time zone.
func (p *process) note(e saltlog.Entry, m mark) *mark {
	s := p.story
	p.daemon = true
	m.Witness, m.PID, m.Since, m.At = logWitness, int32(p.pid), earlier(m.Since, e.At), e.At
	m.Key = e.Stamp + " " + strconv.Itoa(p.pid) + " " + string(m.Kind) + " " + m.From
	part, seen := s.keys[m.Key]
	switch {
	case e.At.IsZero() || seen && part == s.part:
		m.Key += " " + strconv.Itoa(len(s.marks))
	case seen:
		return &m
	default:
		s.keys[m.Key] = s.part
	}
	if old := len(s.marks) - sourcedMarks; old >= 0 && (s.until.IsZero() || !m.At.After(s.until)) {
		s.marks[old].Leaving, s.marks[old].Sources, s.thinned = nil, nil, true
	}
	return s.add(&m)
}

// forget drops all but the newest n marks.
func (s *story) forget(n int) {
	for _, m := range s.marks[:len(s.marks)-n] {
		delete(s.keys, m.Key)
	}
	s.marks = slices.Clone(s.newest(n))
}

func (p *process) read(e saltlog.Entry) {
	switch e.Kind {
	case saltlog.SettingUp, saltlog.StartingUp:
		p.started(e)
	case saltlog.Stopping:
		p.stopped(e)
	case saltlog.LinkCreated:
		p.links++
	case saltlog.MastersListed:
		p.first, p.coming = e.Master, e.Master
	case saltlog.AliveJobAdded:
		if len(p.losses) == 0 && (len(p.stays) == 0 || p.links > 1) {
			p.coming, p.comingIsSure = e.Master, true
		}
	case saltlog.AliveJobRun:
		p.aliveJob, p.daemon = e, true
		p.holdStays(e.At, e.Master)
	case saltlog.JobReceived:
		p.daemon = true
		if p.links <= 1 {
			p.holdStays(e.At, "")
			p.clearComplaints("")
		}
	case saltlog.Lost:
		p.lost(e)
	case saltlog.Ready, saltlog.Reestablished:
		p.ready(e)
	case saltlog.TryingNext, saltlog.Moving, saltlog.AttemptFailed, saltlog.Reinitialising:
		p.progress(e)
	default:
		p.complain(e)
	}
}

func (p *process) started(e saltlog.Entry) {
	if e.Kind == saltlog.StartingUp && p.start != nil && p.links == 0 && len(p.stays)+len(p.losses) == 0 && p.stop == nil {
		return
	}
	for _, other := range p.story.processes {
		if other.stop != nil && other.stop.Held.IsZero() {
			other.stop.Held = e.At
		}
	}
	*p = process{story: p.story, pid: p.pid}
	p.start = p.note(e, mark{Kind: link.EventStarted, Sources: []string{e.Line()}})
}

func (p *process) stopped(e saltlog.Entry) {
	// Salt logs several lines as it stops. With no pids and no start lines, a later one is another daemon's.
	if p.stop != nil && len(p.stays)+len(p.losses) == 0 && within(p.stop.At, e.At, shutdownTime) {
		return
	}
	// A job that is forked from the daemon has its signal handler.
	if !p.daemon && slices.ContainsFunc(p.story.processes, func(other *process) bool {
		return other.start != nil && other.stop == nil && other.pid != 0 && within(other.lastAt, e.At, time.Minute)
	}) {
		return
	}
	p.holdStays(e.At, "")
	complaints := p.complaints
	*p = process{story: p.story, pid: p.pid, complaints: complaints}
	p.stop = p.note(e, mark{Kind: link.EventStopped, Sources: []string{e.Line()}})
}

// holdStays takes a sign that the daemon still thinks itself on a master, or on whichever it is.
func (p *process) holdStays(at time.Time, master string) {
	for _, stay := range p.stays {
		if master == "" || stay.To == master {
			stay.Held = later(stay.Held, at)
		}
	}
}
