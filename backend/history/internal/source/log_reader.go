package source

import (
	"slices"
	"strconv"
	"time"
	"unique"

	"saltlink/backend/link"
	"saltlink/probes/saltlog"
)

const (
	// maxWriters is how many writers of one log are told apart at a time.
	maxWriters = 32
	// maxListed bounds each list of one writer, whatever the log says.
	maxListed = 32
	// KeepsLines is how many of the newest entries keep their lines, which take most of a long history's memory.
	KeepsLines = 5000
)

type reader struct {
	List
	// until, if set, keeps the entries after it from pushing out the lines of older ones.
	until time.Time
	// writers are in order of their last line.
	writers []*writer
	// keys holds the part of the log that each entry came from, so that overlapping parts tell it once.
	keys map[string]int32
	part int32
	// untimed means that a line had no time, and thinned that old entries have lost their lines.
	untimed, thinned bool
	// LastLine is the time of the latest line, and rewound the first at which the clock went back.
	LastLine, rewound time.Time
	failures          map[link.Code]link.Complaint
}

// nextPart begins another file, which may repeat lines of those before.
func (r *reader) nextPart() { r.part, r.LastLine = r.part+1, time.Time{} }

func (r *reader) Read(e saltlog.Entry) {
	if e.At.IsZero() {
		r.untimed = true
	} else {
		if r.rewound.IsZero() && r.LastLine.Sub(e.At) > time.Minute {
			r.rewound = e.At
		}
		r.LastLine = e.At
	}
	if e.Kind == saltlog.RequestFailed || e.Kind == saltlog.JobCrashed {
		r.fail(e)
		return
	}
	e.Master, e.To = intern(e.Master), intern(e.To)
	w := r.writerOf(e.PID)
	if e.Kind == saltlog.AddressChanged {
		w.addressChanged(e)
	} else if !e.Cut {
		w.settle()
		w.read(e)
	}
	w.lastAt = e.At
	for _, l := range w.losses {
		l.move.Held = e.At
	}
}

// settle takes each lone address line from before the time for what it is: no burst can follow it any more.
func (r *reader) settle(before time.Time) {
	for _, w := range r.writers {
		if w.lastAt.Before(before) {
			w.settle()
		}
	}
}

// writerOf makes the writer with the pid the latest. A new one pushes out an old one, by choice no daemon.
func (r *reader) writerOf(pid int) *writer {
	last := len(r.writers) - 1
	if last >= 0 && r.writers[last].pid == pid {
		return r.writers[last]
	}
	index := slices.IndexFunc(r.writers, func(w *writer) bool { return w.pid == pid })
	w := &writer{reader: r, pid: pid}
	if index >= 0 {
		w = r.writers[index]
	} else if len(r.writers) == maxWriters {
		index = slices.IndexFunc(r.writers, func(w *writer) bool { return !w.daemon })
		if index < 0 || index > maxWriters/2 {
			index = 0
		}
		r.writers[index].settle()
	}
	if index >= 0 {
		r.writers = slices.Delete(r.writers, index, index+1)
	}
	r.writers = append(r.writers, w)
	return w
}

// note adds an entry that begins with the line. Its key holds the time as written, so it is the same in any time zone.
func (w *writer) note(e saltlog.Entry, entry Entry) *Entry {
	r := w.reader
	w.daemon = true
	entry.Source, entry.PID, entry.Since, entry.At = FromLog, int32(w.pid), Earlier(entry.Since, e.At), e.At
	entry.Key = e.Stamp + " " + strconv.Itoa(w.pid) + " " + string(entry.Kind) + " " + entry.From
	part, seen := r.keys[entry.Key]
	switch {
	case e.At.IsZero() || seen && part == r.part:
		entry.Key += " " + strconv.Itoa(len(r.Entries))
	case seen:
		return &entry
	default:
		r.keys[entry.Key] = r.part
	}
	if old := len(r.Entries) - KeepsLines; old >= 0 && (r.until.IsZero() || !entry.At.After(r.until)) {
		r.Entries[old].LossLines, r.Entries[old].Lines, r.thinned = nil, nil, true
	}
	return r.add(&entry)
}

// intern returns a shared copy of a name. A line's is a part of its message, which an entry would otherwise keep alive.
func intern(name string) string {
	if name == "" {
		return ""
	}
	return unique.Make(name).Value()
}
