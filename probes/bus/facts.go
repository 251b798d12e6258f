package bus

import (
	"errors"
	"time"
)

// Kind says what an Event is.
type Kind string

// The events that leave this package. All others are skipped undecoded.
const (
	Subscribed   Kind = "subscribed"   // the subscription is up, at first or after a restart
	Unsubscribed Kind = "unsubscribed" // the daemon closed the bus
	Connected    Kind = "connected"    // __master_connected
	Disconnected Kind = "disconnected" // __master_disconnected
	Failback     Kind = "failback"     // __master_failback
	Auth         Kind = "auth"         // salt/auth, on a master's bus
	Start        Kind = "start"        // salt/minion/ID/start, on a master's bus
	Outcome      Kind = "outcome"      // OutcomeTag, on a master's bus
)

// OutcomeTag is the event by which saltlink on a minion tells saltlink on a master how an action ended.
const OutcomeTag = "saltlink/outcome"

// Event is the allow-listed part of a message on the bus. Its strings are outside text.
type Event struct {
	Kind   Kind      `json:"kind"`
	At     time.Time `json:"at"`               // when it was read, by this host's clock
	Master string    `json:"master,omitempty"` // as the minion names it: without a port
	ID     string    `json:"id,omitempty"`     // the minion, for Auth, Start and Outcome
	Act    string    `json:"act,omitempty"`    // for Auth: accept, pend, reject, denied, full
	Own    bool      `json:"own,omitempty"`    // some saltlink process sent it
	Text   string    `json:"-"`                // the data of an Outcome
}

// Failure says why the bus gave no answer. It is empty when it did.
type Failure string

// The ways in which asking the bus fails.
const (
	NoSocket    Failure = "no-socket"
	Denied      Failure = "permission-denied"
	Refused     Failure = "refused"     // a socket file or port that nobody serves
	Timeout     Failure = "timeout"     // the socket is served by the kernel, but no answer came
	Broken      Failure = "broken"      // the connection ended, or what came was not Salt's
	Unsupported Failure = "unsupported" // this release does not answer the request, so none was sent
)

// Answer is the outcome of a request on the bus.
type Answer struct {
	Answered bool          `json:"answered"`
	Time     time.Duration `json:"time_ns,omitempty"`
	Failure  Failure       `json:"failure,omitempty"`
	Detail   string        `json:"detail,omitempty"`
}

// Schedule says whether the minion's loop answers, and gives its live schedule as far as it concerns the link.
type Schedule struct {
	Answer
	Listed    bool  `json:"listed"`         // false if the loop runs but gave no schedule, as before its first sign-in
	Jobs      []Job `json:"jobs,omitempty"` // __master_alive_*, __master_failback and __mine_interval, by name
	OtherJobs int   `json:"other_jobs"`
	// OtherRelease tells that the daemon does not speak as the release does that it was taken for.
	OtherRelease bool `json:"other_release,omitempty"`
}

// Job is one of the jobs that Salt schedules for itself.
type Job struct {
	Name      string  `json:"name"`
	Function  string  `json:"function"`
	Seconds   float64 `json:"seconds"`
	Master    string  `json:"master,omitempty"`
	Connected *bool   `json:"connected,omitempty"`
	Disabled  bool    `json:"disabled,omitempty"` // the job, or the whole schedule, is switched off
	Held      bool    `json:"held,omitempty"`     // by HoldFailback
}

// The two outcomes of a send that was not confirmed; test for them with errors.Is.
var (
	ErrNotDelivered   = errors.New("the event was not delivered")
	ErrMaybeDelivered = errors.New("the event may have been delivered")
)

// SendError is the error of Disconnect and Failback.
type SendError struct {
	Failure Failure
	Written bool // bytes left this process, so the minion may yet act on them
	Detail  string
}

func (e *SendError) Error() string { return e.Unwrap().Error() + ": " + e.Detail }

// Unwrap returns ErrMaybeDelivered or ErrNotDelivered.
func (e *SendError) Unwrap() error {
	if e.Written {
		return ErrMaybeDelivered
	}
	return ErrNotDelivered
}
