// Package dispatch is a call to a minion on another host, whatever carries it: what is asked and answered,
// how the far side performs it, and what the near side makes of the answer.
package dispatch

import "saltlink/backend/link"

// Op is what a call asks for. A carrier may add its own, for delivery.
type Op string

// The methods of link.Minion.
const (
	Check   Op = "check"
	Watch   Op = "watch"
	History Op = "history"
	Observe Op = "observe"
	Plan    Op = "plan"
	Apply   Op = "apply"
)

// Question is the part of a call that several minions can be asked together.
type Question struct {
	Op      Op           `json:"op"`
	Depth   link.Depth   `json:"depth,omitempty"`
	Query   link.Query   `json:"query,omitzero"`
	Request link.Request `json:"request,omitzero"`
}

type Order struct {
	Plan    link.Plan    `json:"plan,omitzero"`
	Consent link.Consent `json:"consent,omitzero"`
}

type Answer struct {
	Snapshot    *link.Snapshot    `json:"snapshot,omitempty"`
	Events      []link.Event      `json:"events,omitempty"`
	History     link.History      `json:"history,omitzero"`
	Observation *link.Observation `json:"observation,omitempty"`
	Plan        *link.Plan        `json:"plan,omitempty"`
	Result      *link.Result      `json:"result,omitempty"`
}
