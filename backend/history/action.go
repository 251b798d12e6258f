package history

import (
	"saltlink/backend/history/internal/source"
	"saltlink/backend/link"
)

// Intent is an action that is on record and has no outcome yet.
type Intent struct {
	timeline *Timeline
	entry    *source.Entry
}

// Begin records an action, refused ones too, before it is applied. The error says why the record is only in memory;
// the intent is usable all the same.
func (t *Timeline) Begin(record link.Record) (*Intent, error) {
	t.mu.Lock()
	e := t.live.Note(source.Entry{
		Kind: link.EventAction, At: t.now(), From: record.Plan.From, To: record.Plan.To,
		Particulars: &source.Particulars{Record: &record},
	})
	t.acted = true
	t.announce()
	t.mu.Unlock()
	return &Intent{t, e}, t.save()
}

// Finish records the outcome. The error says why it is only in memory.
func (i *Intent) Finish(result link.Result) error {
	t := i.timeline
	t.mu.Lock()
	record := *i.entry.Details().Record
	record.Result = &result
	i.entry.Particulars, i.entry.Held = &source.Particulars{Record: &record}, t.now()
	t.live.Changes++
	t.announce()
	t.mu.Unlock()
	return t.save()
}
