package source

import (
	"slices"
	"time"

	"saltlink/backend/link"
	"saltlink/probes/saltlog"
)

// A writer is one process that writes to the log: the daemon, a job or salt-call.
type writer struct {
	reader *reader
	pid    int
	// daemon means that it has logged what only the daemon does.
	daemon bool
	lastAt time.Time
	// links counts the links that it holds at once.
	links       int
	start, stop *Entry
	stays       []*Entry
	losses      []*loss
	// first is the first master of its list, and coming the one that it is about to be ready on.
	first, coming string
	comingIsSure  bool
	aliveJob      saltlog.Entry
	bursts        bursts
	complaints    []complaint
}

func (w *writer) read(e saltlog.Entry) {
	switch e.Kind {
	case saltlog.SettingUp, saltlog.StartingUp:
		w.started(e)
	case saltlog.Stopping:
		w.stopped(e)
	case saltlog.LinkCreated:
		w.links++
	case saltlog.MastersListed:
		w.first, w.coming = e.Master, e.Master
	case saltlog.AliveJobAdded:
		if len(w.losses) == 0 && (len(w.stays) == 0 || w.links > 1) {
			w.coming, w.comingIsSure = e.Master, true
		}
	case saltlog.AliveJobRun:
		w.aliveJob, w.daemon = e, true
		w.holdStays(e.At, e.Master)
	case saltlog.JobReceived:
		w.daemon = true
		if w.links <= 1 {
			w.holdStays(e.At, "")
			w.clearComplaints("")
		}
	case saltlog.Lost:
		w.lost(e)
	case saltlog.Ready, saltlog.Reestablished:
		w.ready(e)
	case saltlog.TryingNext, saltlog.Moving, saltlog.AttemptFailed, saltlog.Reinitialising:
		w.progress(e)
	default:
		w.complain(e)
	}
}

func (w *writer) started(e saltlog.Entry) {
	if e.Kind == saltlog.StartingUp && w.start != nil && w.links == 0 && w.neverLinked() && w.stop == nil {
		return
	}
	for _, other := range w.reader.writers {
		if other.stop != nil && other.stop.Held.IsZero() {
			other.stop.Held = e.At
		}
	}
	*w = writer{reader: w.reader, pid: w.pid}
	w.start = w.note(e, Entry{Kind: link.EventStarted, Lines: []string{e.Line()}})
}

func (w *writer) stopped(e saltlog.Entry) {
	// Salt logs several lines as it stops. With no pids and no start lines, a later one is another daemon's.
	if w.stop != nil && w.neverLinked() && Within(w.stop.At, e.At, shutdownTime) {
		return
	}
	// A job that is forked from the daemon has its signal handler.
	if !w.daemon && slices.ContainsFunc(w.reader.writers, func(other *writer) bool {
		return other.start != nil && other.stop == nil && other.pid != 0 && Within(other.lastAt, e.At, time.Minute)
	}) {
		return
	}
	w.holdStays(e.At, "")
	*w = writer{reader: w.reader, pid: w.pid, complaints: w.complaints}
	w.stop = w.note(e, Entry{Kind: link.EventStopped, Lines: []string{e.Line()}})
}

// neverLinked tells that the writer has shown no link since it started or stopped.
func (w *writer) neverLinked() bool { return len(w.stays)+len(w.losses) == 0 }

// holdStays takes a sign that the daemon still thinks itself on a master, or on whichever it is.
func (w *writer) holdStays(at time.Time, master string) {
	for _, stay := range w.stays {
		if master == "" || stay.To == master {
			stay.Held = Later(stay.Held, at)
		}
	}
}
