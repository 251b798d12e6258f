package link

import (
	"slices"
	"time"

	"saltlink/internal/list"
)

// Action is something that saltlink can do to a minion.
type Action string

// The actions.
const (
	Failover  Action = "failover"
	Failback  Action = "failback"
	Reconnect Action = "reconnect"
	Restart   Action = "restart"
	Fix       Action = "fix"
)

// DefaultWait is how long a move waits for running jobs.
const DefaultWait = 30 * time.Second

// Request asks for an action.
type Request struct {
	Action Action `json:"action"`
	// To is the master to fail over to, or the one link to reconnect. Empty leaves the choice to the plan.
	To string `json:"to,omitempty"`
	// From, where set, refuses the action unless the minion is on that master.
	From string `json:"from,omitempty"`
	// Code names the finding to fix.
	Code Code `json:"code,omitempty"`
	Undo bool `json:"undo,omitempty"`
	// Hold keeps the minion where a failover lands: for HoldFor, or without that until a failback.
	Hold    bool   `json:"hold,omitempty"`
	HoldFor Millis `json:"hold_for_ms,omitempty"`
	// Wait is how long a move waits for running jobs. Zero means DefaultWait.
	Wait Millis `json:"wait_ms,omitempty"`
}

// Plan says what an action will do, or why it is refused.
type Plan struct {
	Request Request    `json:"request"`
	Host    string     `json:"host"`
	ID      string     `json:"id"`
	Kind    DaemonKind `json:"kind,omitempty"`
	From    string     `json:"from"`
	To      string     `json:"to"`
	// Route lists the masters that the minion will attach to, in order, ending with To.
	Route []string `json:"route"`
	// Steps say in sentences what was rehearsed and what will happen.
	Steps []string `json:"steps"`
	Risks []Risk   `json:"risks"`
	// Jobs are those that run as a move is planned.
	Jobs []RunningJob `json:"running_jobs,omitempty"`
	// Change is the edit of a fix.
	Change *Change `json:"change,omitempty"`
	// Refusal is nil when the plan can be applied.
	Refusal *Refusal `json:"refusal,omitempty"`
	// PID is the daemon that the plan was made for.
	PID int `json:"pid,omitempty"`
}

// Refusal says why nothing is done, and what to do instead.
type Refusal struct {
	Reason  string `json:"reason"`
	Instead string `json:"instead,omitempty"`
}

func (r Refusal) String() string {
	if r.Instead == "" {
		return r.Reason
	}
	return r.Reason + " " + r.Instead
}

// ReadOnlyRefusal is the refusal of every action under --read-only.
func ReadOnlyRefusal() *Refusal {
	return &Refusal{Reason: "saltlink is read-only.", Instead: "Start it without --read-only to act."}
}

// Change is an edit of one file.
type Change struct {
	Path string `json:"path"`
	// Diff holds lines that start with -, + or a space.
	Diff         []string `json:"diff"`
	NeedsRestart bool     `json:"needs_restart"`
}

// RiskName is the name by which an operator accepts a risk.
type RiskName string

// The risks.
const (
	RiskViaOtherMasters  RiskName = "via-other-masters"
	RiskUnverifiedTarget RiskName = "unverified-target"
	RiskRandomOrder      RiskName = "random-order"
	RiskWillFailBack     RiskName = "will-fail-back"
	RiskRestart          RiskName = "restart"
)

// RiskNames lists every risk.
func RiskNames() []RiskName {
	return []RiskName{RiskViaOtherMasters, RiskUnverifiedTarget, RiskRandomOrder, RiskWillFailBack, RiskRestart}
}

// Risk is something that the operator must accept by name.
type Risk struct {
	Name RiskName `json:"name"`
	Why  string   `json:"why"`
	// Optional marks an offer: left unaccepted, the action goes on without that step.
	Optional bool `json:"optional,omitempty"`
}

// Consent is the operator's answer to a plan.
type Consent struct {
	Confirmed bool       `json:"confirmed"`
	Accept    []RiskName `json:"accept"`
	// Guard marks an action that the guard decided on, with what it saw.
	Guard    bool     `json:"guard,omitempty"`
	Evidence []string `json:"evidence,omitempty"`
}

// Accepts tells whether the risk was accepted.
func (c Consent) Accepts(name RiskName) bool { return slices.Contains(c.Accept, name) }

// Step is the progress of a running action: what it has begun to do.
type Step struct {
	Text string `json:"text"`
}

// Outcome is what really happened.
type Outcome string

// The outcomes.
const (
	Succeeded Outcome = "succeeded"
	// Refused means that nothing changed.
	Refused Outcome = "refused"
	Failed  Outcome = "failed"
	// Unverified means that the action may have been applied and its effect could not be seen.
	Unverified Outcome = "unknown"
	// Elsewhere means connected, to another master than the target.
	Elsewhere Outcome = "elsewhere"
)

// Rank orders outcomes from best to worst.
func (o Outcome) Rank() int {
	return slices.Index([]Outcome{Succeeded, Refused, Elsewhere, Unverified, Failed}, o)
}

// Result is the end of an action.
type Result struct {
	Host    string  `json:"host"`
	ID      string  `json:"id"`
	Action  Action  `json:"action"`
	Outcome Outcome `json:"outcome"`
	From    string  `json:"from"`
	// To is where the minion is now, or for a refusal where it would have gone.
	To      string     `json:"to"`
	Risks   []RiskName `json:"risks"`
	Message string     `json:"message"`
	// AtRisk are the jobs whose return may never reach their master.
	AtRisk []RunningJob `json:"returns_at_risk,omitempty"`
}

// Result starts the result of the plan.
func (p Plan) Result(outcome Outcome, message string) Result {
	risks := list.Map(p.Risks, func(risk Risk) RiskName { return risk.Name })
	return Result{
		Host: p.Host, ID: p.ID, Action: p.Request.Action, Outcome: outcome, From: p.From, To: p.To, Risks: risks,
		Message: message,
	}
}
