package ticket

import (
	"slices"

	"saltlink/backend/link"
	"saltlink/probes/saltlog"
)

// maxEvents bounds a master's events. The newest are kept.
const maxEvents = 20000

func (l *Log) readMaster(code link.Code, e saltlog.Entry) {
	about := func(code link.Code) *Fault { return l.latest[subject{code: code, minion: e.Minion}] }
	denied := about(link.CodeKeyRejected)
	if denied != nil && (denied.Latest.Kind != saltlog.KeyDenied || e.At.Sub(denied.Latest.At) > jobTime) {
		denied = nil
	}
	switch {
	// A minion whose key is denied cannot work, so one that does is another host. A new key is accepted only once.
	case e.Kind == saltlog.KeyDenied && denied != nil && denied.Over,
		e.Kind == saltlog.Returned && denied != nil && !denied.Over:
		l.note(link.CodeDuplicateID, denied.Latest)
		about(link.CodeDuplicateID).Latest.At = e.At
		l.faults = slices.DeleteFunc(l.faults, func(f *Fault) bool { return f == denied })
		delete(l.latest, subject{code: link.CodeKeyRejected, minion: e.Minion})
	case e.Kind == saltlog.SecondReturn,
		e.Kind == saltlog.KeyDenied && about(link.CodeDuplicateID) != nil && l.stands(about(link.CodeDuplicateID)):
		l.note(link.CodeDuplicateID, e)
	case code != "":
		l.note(code, e)
	case e.Kind == saltlog.Returned:
		about(link.CodeClockSkew).cure(e.At)
	case e.Kind == saltlog.Authenticated:
		for _, code := range []link.Code{link.CodeKeyPending, link.CodeKeyRejected, link.CodeVersionMismatch} {
			about(code).cure(e.At)
		}
		l.add(link.EventAuthenticated, e)
	case e.Kind == saltlog.MasterStarted:
		l.latest[subject{code: link.CodeMasterDown}].cure(e.At)
		l.latest[subject{code: link.CodeConfigInvalid}].cure(e.At)
		l.add(link.EventStarted, e)
	case e.Kind == saltlog.MasterStopped:
		l.add(link.EventStopped, e)
	}
}

// add takes lines that follow each other for one event: each of a master's processes says that it stops.
func (l *Log) add(kind link.EventKind, e saltlog.Entry) {
	if n := len(l.Events); n > 0 && l.Events[n-1].Kind == kind && l.Events[n-1].Minion == e.Minion &&
		e.At.Sub(l.Events[n-1].At) < jobTime {
		return
	}
	if len(l.Events) == maxEvents {
		l.Events, l.Thinned = slices.Delete(l.Events, 0, maxEvents/2), true
	}
	l.Events = append(l.Events, link.Event{At: e.At, Kind: kind, Minion: e.Minion, Sources: []string{e.Line()}})
}
