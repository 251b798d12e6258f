package source

import (
	"maps"
	"time"

	"saltlink/backend/link"
	"saltlink/internal/list"
)

const (
	// SettleTime is how long a finding must hold, and how long an event that may yet be corrected is held back.
	SettleTime = 2 * time.Second
	// relapseTime is how soon a finding must come back to be the same one. Many vanish for the moment of a switch.
	relapseTime = time.Minute
)

// A finding is remembered while it holds, and for a moment after.
type finding struct {
	since, seen time.Time
	// began is earlier than since where the master was silent before that could be told.
	began time.Time
	// inherited means that it was there at the first look.
	inherited bool
	// entry is nil until it has held for SettleTime: a look in the middle of a switch finds things that mean nothing.
	entry *Entry
}

// Found takes the findings of a look, and notes each new one above info.
func (w *Watcher) Found(findings []link.Finding, at time.Time) {
	first := w.findings == nil
	if first {
		w.findings = map[string]*finding{}
	}
	w.triggers.faultyCheck = false
	standing := map[string]bool{}
	for _, f := range findings {
		if f.Severity == link.Info {
			continue
		}
		if f.Code == link.CodeWrongEnd || f.Code == link.CodeWrongPort {
			w.triggers.faultyCheck = true
		}
		id := string(f.Code) + " " + f.Master
		if w.findings[id] == nil {
			w.findings[id] = &finding{since: at, began: Earlier(at, w.silentSince(f)), inherited: first}
		}
		known := w.findings[id]
		known.seen, standing[id] = at, true
		if known.entry == nil && !Within(at, known.since, SettleTime) {
			known.entry = w.Note(Entry{
				Kind: link.EventFinding, At: known.began, From: f.Master, Lines: f.Evidence, Guessed: known.inherited,
				Particulars: &Particulars{Code: f.Code, Detail: f.Summary},
			})
		}
		if known.entry != nil {
			known.entry.Held = at
		}
	}
	maps.DeleteFunc(w.findings, func(id string, known *finding) bool {
		if known.entry != nil {
			known.entry.Ended = !standing[id]
		}
		return !standing[id] && (known.entry == nil || !Within(at, known.seen, relapseTime))
	})
}

func (w *Watcher) silentSince(f link.Finding) time.Time {
	l, _ := list.Find(w.links, func(l Link) bool { return l.Master == f.Master && f.Step != "" })
	return l.Silent
}
