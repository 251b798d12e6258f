// Package remote is the minions of other machines, reached through the system's ssh.
//
// The client starts a shell there, finds or uploads a saltlink that speaks its protocol, and has the shell run it.
// From then on both sides exchange frames over standard input and output.
package remote

import (
	"time"

	"saltlink/backend/internal/dispatch"
	"saltlink/backend/link"
)

// Protocol names what this build speaks. Its number changes when a build that speaks the old one would misunderstand
// the new.
const Protocol = "saltlink protocol 1"

// FarCommand is the hidden command that serves the protocol. With --protocol it prints Protocol and ends.
const FarCommand = "far-side"

// The calls that keep a session going.
const (
	opOpen dispatch.Op = "open"
	// opCancel ends the call with the same id.
	opCancel dispatch.Op = "cancel"
	// opBeat shows that the client is there, and is answered in kind.
	opBeat dispatch.Op = "beat"
)

// call is a frame from the client.
type call struct {
	ID uint64 `json:"id,omitempty"`
	dispatch.Question
	dispatch.Order
	// Minion is a place in the list that the open call returned.
	Minion int   `json:"minion,omitempty"`
	Setup  Setup `json:"setup,omitzero"`
}

// Setup is the first call of a session. What the operator typed travels here, and never through a shell.
type Setup struct {
	ConfigDirs []string `json:"config_dirs,omitempty"`
	StateDir   string   `json:"state_dir,omitempty"`
	ReadOnly   bool     `json:"read_only,omitempty"`
	// Silence is how long the far side goes on without a frame from its client.
	Silence time.Duration `json:"silence_ns,omitempty"`
}

// reply is a frame from the far side. A call gets any number, of which the last is Done.
type reply struct {
	ID    uint64 `json:"id,omitempty"`
	Done  bool   `json:"done,omitempty"`
	Error string `json:"error,omitempty"`

	ConfigDirs []string     `json:"config_dirs,omitempty"`
	Update     *link.Update `json:"update,omitempty"`
	Step       *link.Step   `json:"step,omitempty"`
	// Its History comes in pages, whose lists add up.
	dispatch.Answer
}
