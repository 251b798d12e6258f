package link

import (
	"encoding/json"
	"time"
)

// The Go types use zero values for what is not known. These methods write them as null, and empty lists as [].

func nullable[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

// List returns the items, as an empty list where they are nil, so that JSON shows [] and not null.
func List[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}

// MarshalJSON writes what is not known as null.
func (s Snapshot) MarshalJSON() ([]byte, error) {
	type plain Snapshot
	s.Masters, s.Path, s.Findings, s.Options = List(s.Masters), List(s.Path), List(s.Findings), List(s.Options)
	return json.Marshal(struct {
		Host        string     `json:"host"`
		ID          *string    `json:"id"`
		SaltVersion *string    `json:"salt_version"`
		Transport   *string    `json:"transport"`
		Mode        *Mode      `json:"mode"`
		Check       *CheckKind `json:"installed_check"`
		plain
	}{
		s.Host, nullable(s.ID), nullable(s.SaltVersion), nullable(s.Transport), nullable(s.Mode), nullable(s.Check),
		plain(s),
	})
}

// MarshalJSON writes what is not known as null.
func (m Master) MarshalJSON() ([]byte, error) {
	type plain Master
	return json.Marshal(struct {
		plain
		Key     *KeyState `json:"key"`
		Address *string   `json:"address"`
	}{plain(m), nullable(m.Key), nullable(m.Address)})
}

// MarshalJSON writes a missing master as null.
func (f Finding) MarshalJSON() ([]byte, error) {
	type plain Finding
	f.Evidence = List(f.Evidence)
	return json.Marshal(struct {
		plain
		Master *string `json:"master"`
	}{plain(f), nullable(f.Master)})
}

// MarshalJSON writes what is not known as null.
func (r Result) MarshalJSON() ([]byte, error) {
	type plain Result
	r.Risks = List(r.Risks)
	return json.Marshal(struct {
		ID *string `json:"id"`
		plain
		From *string `json:"from"`
		To   *string `json:"to"`
	}{nullable(r.ID), plain(r), nullable(r.From), nullable(r.To)})
}

// MarshalJSON writes empty lists as [].
func (p Plan) MarshalJSON() ([]byte, error) {
	type plain Plan
	p.Route, p.Steps, p.Risks = List(p.Route), List(p.Steps), List(p.Risks)
	return json.Marshal(plain(p))
}

// MarshalJSON writes an empty list as [].
func (c Consent) MarshalJSON() ([]byte, error) {
	type plain Consent
	c.Accept = List(c.Accept)
	return json.Marshal(plain(c))
}

// MarshalJSON writes what is not known as null.
func (e Event) MarshalJSON() ([]byte, error) {
	type plain Event
	if e.At.IsZero() {
		e.At = time.Time{} // in any zone
	}
	var until **time.Time // left out, but null for a finding that lasts
	if e.Kind == EventFinding {
		until = &e.Until
	}
	return json.Marshal(struct {
		At    *time.Time  `json:"at"`
		Until **time.Time `json:"until,omitempty"`
		Kind  EventKind   `json:"kind"`
		From  *string     `json:"from"`
		To    *string     `json:"to"`
		Cause *Cause      `json:"cause"`
		plain
	}{nullable(e.At), until, e.Kind, nullable(e.From), nullable(e.To), nullable(e.Cause), plain(e)})
}
