// Package ticket keeps the faults that a saved log shows: when each began and ended, and which still stand at its end.
package ticket

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"saltlink/backend/link"
	"saltlink/probes/saltlog"
)

const (
	// quietTime is how long a log must go on without an error for its fault to be over.
	quietTime = time.Hour
	// jobTime is how long after a failed job or request the next job proves nothing: it may fail too.
	jobTime = 5 * time.Minute
	// maxFaults and maxErrors bound the memory, whatever the log holds.
	maxFaults = 20000
	maxErrors = 200
	// otherErrors stands for the errors past maxErrors.
	otherErrors = "(other errors)"
)

var codes = map[saltlog.Kind]link.Code{
	saltlog.SignInTimedOut: link.CodeMasterUnreachable,
	saltlog.NoLink:         link.CodeNotConnected,
	saltlog.RequestFailed:  link.CodeRequestsFailing,
	saltlog.DiskFull:       link.CodeDiskFull,
	saltlog.OutOfFiles:     link.CodeOutOfDescriptors,
	saltlog.KeyUnreadable:  link.CodeMinionKeyInvalid,
	saltlog.ConfigBroken:   link.CodeConfigInvalid,
	saltlog.MinionTooOld:   link.CodeVersionMismatch,
	saltlog.RequestExpired: link.CodeClockSkew,
	saltlog.KeyDenied:      link.CodeKeyRejected,
	saltlog.KeyRefused:     link.CodeKeyRejected,
	saltlog.KeyWaits:       link.CodeKeyPending,
	saltlog.JobNotStored:   link.CodeDiskFull,
	saltlog.PortTaken:      link.CodeMasterDown,
}

// CodeOf is the fault that the entry shows, if it is one of those that are kept here.
func CodeOf(e saltlog.Entry) link.Code {
	if e.Kind != saltlog.JobCrashed {
		return codes[e.Kind]
	}
	// These are parts of the system's words for a file that cannot be written.
	writeErrors := []string{"space", "quota", "Read-only", "denied", "permitted", "No such file", "too large"}
	switch has := func(word string) bool { return strings.Contains(e.Message, word) }; {
	case has("open files"):
		return link.CodeOutOfDescriptors
	case slices.ContainsFunc(writeErrors, has):
		return link.CodeDiskFull
	default:
		return link.CodeMinionUnresponsive
	}
}

// Fault is the errors of one kind, about one minion or master, with no long pause and no cure between them.
type Fault struct {
	Code   link.Code
	Count  int
	First  time.Time
	Latest saltlog.Entry
	// Cured is when the log showed that it was over. Over tells that also where the lines have no times.
	Cured time.Time
	Over  bool
}

type subject struct {
	code           link.Code
	minion, master string
}

// Log gathers the entries of one minion's log, or of one master's. Its zero value is ready for use.
type Log struct {
	faults []*Fault
	latest map[subject]*Fault
	errors map[string]*link.LoggedError
	// Events are a master's starts, stops and sign-ins.
	Events []link.Event
	// End is the time of the last entry.
	End time.Time
	// BrokeOff tells that the end of the log is missing, and Windows that Windows wrote it.
	BrokeOff, Windows bool
	// Thinned tells that the oldest events or faults were dropped.
	Thinned bool
}

// Read takes the next entry.
func (l *Log) Read(e saltlog.Entry) {
	l.BrokeOff, l.Windows = e.Kind == saltlog.BrokeOff, l.Windows || e.Windows
	if !e.At.IsZero() {
		l.End = e.At
	}
	switch code := CodeOf(e); {
	case e.Cut && e.Minion != "":
	case e.Kind == saltlog.OtherError || e.Kind == saltlog.SecondReturn && !strings.Contains(e.Message, "differing"):
		l.count(e)
	case e.OfMaster:
		l.readMaster(code, e)
	case code != "":
		l.note(code, e)
	case e.Kind == saltlog.Ready || e.Kind == saltlog.Reestablished || e.Kind == saltlog.JobReceived:
		for _, f := range l.latest {
			if !f.ofJobs() || e.Kind == saltlog.Ready || e.At.Sub(f.Latest.At) > jobTime {
				f.cure(e.At)
			}
		}
	}
}

// Connected takes a new link that was inferred from other lines. It ends the faults before it.
func (l *Log) Connected(at time.Time) {
	for _, f := range l.latest {
		if f.Latest.At.Before(at) {
			f.cure(at)
		}
	}
}

// ofJobs tells a fault that a minion can have while it is connected.
func (f *Fault) ofJobs() bool {
	return slices.Contains([]link.Code{
		link.CodeRequestsFailing, link.CodeDiskFull, link.CodeOutOfDescriptors, link.CodeMinionUnresponsive,
	}, f.Code)
}

func (f *Fault) cure(at time.Time) {
	if f != nil && !f.Over {
		f.Over, f.Cured = true, at
	}
}

func (l *Log) note(code link.Code, e saltlog.Entry) {
	key := subject{code, e.Minion, e.Master}
	f := l.latest[key]
	if f == nil || f.Over || e.At.Sub(f.Latest.At) > quietTime {
		if l.latest == nil {
			l.latest = map[subject]*Fault{}
		}
		if len(l.faults) == maxFaults {
			l.faults, l.Thinned = slices.Delete(l.faults, 0, maxFaults/2), true
			maps.DeleteFunc(l.latest, func(_ subject, old *Fault) bool { return old.First.Before(l.faults[0].First) })
		}
		f = &Fault{Code: code, First: e.At}
		l.faults, l.latest[key] = append(l.faults, f), f
	}
	f.Count, f.Latest = f.Count+1, e
}

func (l *Log) count(e saltlog.Entry) {
	if l.errors == nil {
		l.errors = map[string]*link.LoggedError{}
	}
	text := e.Message
	if l.errors[text] == nil && len(l.errors) >= maxErrors {
		text = otherErrors
	}
	if l.errors[text] == nil {
		l.errors[text] = &link.LoggedError{Text: text}
	}
	l.errors[text].Count, l.errors[text].Last = l.errors[text].Count+1, e.At
}

// Errors lists those that point to no fault, the most frequent first.
func (l *Log) Errors() (all []link.LoggedError) {
	for _, e := range l.errors {
		all = append(all, *e)
	}
	slices.SortFunc(all, func(a, b link.LoggedError) int {
		return cmp.Or(b.Count-a.Count, cmp.Compare(a.Text, b.Text))
	})
	return all
}

// real leaves out one return that is said to have failed: a healthy 3007.16 logs that now and then.
func (f *Fault) real() bool {
	return f.Count > 1 || !strings.HasPrefix(f.Latest.Message, "The minion failed to return")
}

func (l *Log) stands(f *Fault) bool {
	return !f.Over && !l.BrokeOff && (f.Latest.At.IsZero() || l.End.Sub(f.Latest.At) <= quietTime)
}

// Standing lists the faults with which the log ends.
func (l *Log) Standing() (standing []Fault) {
	for _, f := range l.faults {
		if f.real() && l.stands(f) {
			standing = append(standing, *f)
		}
	}
	return standing
}

// FaultEvents gives an event for each fault. A minion's failed attempts to connect have none: its losses show them.
func (l *Log) FaultEvents(describe func(link.Code) string) (events []link.Event) {
	for _, f := range l.faults {
		if !f.real() || !f.Latest.OfMaster && !f.ofJobs() {
			continue
		}
		event := link.Event{
			At: f.First, Kind: link.EventFinding, Code: f.Code, Minion: f.Latest.Minion, Detail: describe(f.Code),
			Sources: []string{f.Latest.Line()},
		}
		switch {
		case l.stands(f):
		case f.Over && f.Cured.Sub(f.Latest.At) <= jobTime:
			event.Until = &f.Cured
		default:
			event.Until, event.Inferred = &f.Latest.At, true
		}
		events = append(events, event)
	}
	return events
}
