package history

import (
	"maps"
	"time"

	"saltlink/backend/link"
)

// relapseTime is how soon a finding must come back to be the same one. Many vanish for the moment of a switch.
const relapseTime = time.Minute

// A trouble is a finding that holds, or did a moment ago.
type trouble struct {
	since, seen time.Time
	// inherited means that it was there at the first look.
	inherited bool
	// mark is nil until it has held for settleTime: a look in the middle of a switch finds things that mean nothing.
	mark *mark
}

// found takes the findings of a look, and notes each new one above info.
func (w *watcher) found(findings []link.Finding, at time.Time) {
	first := w.findings == nil
	if first {
		w.findings = map[string]*trouble{}
	}
	standing := map[string]bool{}
	for _, f := range findings {
		id := string(f.Code) + " " + f.Master
		if f.Severity == link.Info {
			continue
		}
		if w.findings[id] == nil {
			w.findings[id] = &trouble{since: at, inherited: first}
		}
		t := w.findings[id]
		t.seen, standing[id] = at, true
		if t.mark == nil && !within(at, t.since, settleTime) {
			t.mark = w.note(mark{
				Kind: link.EventFinding, At: t.since, From: f.Master, Sources: f.Evidence, Guessed: t.inherited,
				Particulars: &Particulars{Code: f.Code, Detail: f.Summary},
			})
		}
		if t.mark != nil {
			t.mark.Held = at
		}
	}
	maps.DeleteFunc(w.findings, func(id string, t *trouble) bool {
		if t.mark != nil {
			t.mark.Ended = !standing[id]
		}
		return !standing[id] && (t.mark == nil || !within(at, t.seen, relapseTime))
	})
	w.signals.faultyCheck = false
	for _, f := range findings {
		w.signals.faultyCheck = w.signals.faultyCheck || f.Severity != link.Info && (f.Code == link.CodeWrongEnd || f.Code == link.CodeWrongPort)
	}
}
