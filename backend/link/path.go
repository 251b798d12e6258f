package link

import (
	"encoding/json"
	"time"

	"saltlink/internal/list"
	"saltlink/probes/sockets"
)

// PathStep is one step of the way that a job takes from one master and back.
type PathStep struct {
	Step StepName `json:"step"`
	// Master is empty when the minion is on none, or it is not known on which.
	Master string    `json:"master"`
	State  StepState `json:"state"`
	// Age is how old the evidence is. It is 0 for a step that is unproven.
	Age    Millis `json:"age_ms"`
	Detail string `json:"detail"`
}

// MarshalJSON writes a missing master as null.
func (p PathStep) MarshalJSON() ([]byte, error) {
	type plain PathStep
	return json.Marshal(struct {
		Step   StepName `json:"step"`
		Master *string  `json:"master"`
		plain
	}{p.Step, nullable(p.Master), plain(p)})
}

// StepName names a step of the job path.
type StepName string

// The steps, in order.
const (
	StepDaemon         StepName = "daemon"
	StepAuthentication StepName = "authentication"
	StepPublisher      StepName = "publisher"
	StepSubscription   StepName = "subscription"
	StepReturn         StepName = "return"
)

// StepState is what is known of a step.
type StepState string

// The states of a step.
const (
	StepOK       StepState = "ok"
	StepBroken   StepState = "broken"
	StepUnproven StepState = "unproven"
)

// BrokenStep finds the first broken step on the path to that master.
func (s Snapshot) BrokenStep(master string) (PathStep, bool) {
	return list.Find(s.Path, func(p PathStep) bool { return p.Master == master && p.State == StepBroken })
}

// PathFacts is what the probes of the job path to one master have seen.
type PathFacts struct {
	// Master is the entry as configured, or the address of a master that the config does not name.
	Master string `json:"master"`
	// Publisher is the greeting of the publish port.
	Publisher Probed `json:"publisher"`
	// Large is a large ping. Overtaken tells that a later, small one was answered while it was not.
	Large     Probed `json:"large"`
	Overtaken bool   `json:"overtaken,omitempty"`
	// Subscription and Requests are the proofs of the daemon's own two sockets, and nil until they are tried.
	Subscription *sockets.Proof `json:"subscription"`
	Requests     *sockets.Proof `json:"requests"`
	// First marks the links that a watch found at its start, which get no verdict before their proofs.
	First bool `json:"first,omitempty"`
}

// PathTo returns the facts of the path to that master, which are empty where it has not been probed.
func (o Observation) PathTo(master string) PathFacts {
	facts, _ := list.Find(o.Paths, func(p PathFacts) bool { return p.Master == master })
	return facts
}

// failureLife is how long a failure in the log counts when no success follows it.
const failureLife = 5 * time.Minute

// Failure returns the log's latest failure with that code, if it is recent and of this daemon's time.
func (o Observation) Failure(code Code) (Complaint, bool) {
	return list.Find(o.Recent.Failures, func(c Complaint) bool {
		return c.Code == code && o.At.Sub(c.At) < failureLife && !o.Ahead(c.At) && o.Process.Daemon != nil &&
			c.At.After(o.Process.Daemon.Started)
	})
}
