package link

import (
	"time"

	"saltlink/probes/master"
)

// Master is the verdict on one configured master.
type Master struct {
	// Name is the entry as configured, with its port if it has one.
	Name string `json:"name"`
	// Answers tells whether it answers a Salt ping.
	Answers    Answer     `json:"answers"`
	Key        KeyState   `json:"key"`
	AliveCheck AliveCheck `json:"alive_check"`

	Address string      `json:"address"`
	State   MasterState `json:"state"`
	// Problem says why it does not answer, and Failure where the probe stopped.
	Problem string         `json:"problem,omitempty"`
	Failure master.Failure `json:"failure,omitempty"`
	// Trusted tells whether the minion will accept this master's key. Only a deep look finds out.
	Trusted     Answer `json:"trusted"`
	PublishPort int    `json:"publish_port,omitempty"`
	Lookup      Millis `json:"lookup_ms"`
	Connect     Millis `json:"connect_ms"`
	Ping        Millis `json:"ping_ms"`
	// Pings are the latest ping times of a watched minion, oldest first. Zero is a ping that was not answered.
	Pings []Millis `json:"pings_ms,omitempty"`
	// Since is when it began to answer, or to fail, as it does now. Streak counts the probes since then.
	Since  time.Time `json:"since,omitzero"`
	Streak int       `json:"streak,omitempty"`
}

// AliveCheck holds the three tests of a link side by side.
type AliveCheck struct {
	// RemoteEnd is the corrected test, on the daemon's own sockets.
	RemoteEnd Answer `json:"remote_end"`
	// LocalEnd is the faulty test of some Windows releases.
	LocalEnd Answer `json:"local_end"`
	// Salt is what this installation's check says.
	Salt Answer `json:"salt"`
}

// MasterState is a master's place in the link, in the words that the screen shows.
type MasterState string

// The states of a master.
const (
	// Attached means that the daemon holds the link, and nothing shows it to be dead.
	Attached MasterState = "attached"
	// DeadLink means that the daemon holds a link that cannot carry jobs.
	DeadLink MasterState = "dead link"
	// Standby means that the master answers and the daemon is not attached to it.
	Standby MasterState = "standby"
	// Answering means that the master answers and the daemon's sockets cannot be seen.
	Answering MasterState = "answers"
	// Silent means that the master does not answer and the daemon is not attached to it.
	Silent MasterState = "no answer"
	// Probing means that the first probe is still out.
	Probing MasterState = "probing"
	// Unprobed means that the master cannot be probed.
	Unprobed MasterState = "unknown"
)

// KeyState is what a master makes of the minion's key. It is empty until a rehearsal tells.
type KeyState string

// The states of a key.
const (
	KeyAccepted KeyState = "accepted"
	KeyPending  KeyState = "pending"
	KeyRejected KeyState = "rejected"
)
