package link

import "time"

// Event is one entry of the timeline.
type Event struct {
	// At is zero where the log has no times.
	At   time.Time `json:"at"`
	Kind EventKind `json:"kind"`
	// From and To are names as configured, or addresses where no name is known.
	From     string `json:"from"`
	To       string `json:"to"`
	Inferred bool   `json:"inferred"`

	Cause Cause `json:"cause"`
	// Gap is how long the minion was on no master before this event.
	Gap Millis `json:"gap_ms"`
	// Detail is a few words for the reader, such as a finding's summary.
	Detail string `json:"detail,omitempty"`
	// Sources are what showed the event: log lines, and sentences for the bus and the socket table.
	Sources []string `json:"sources,omitempty"`
	// Code is set on a finding event.
	Code Code `json:"code,omitempty"`
	// Until is when a finding ended, and nil while it lasts. With Inferred, it was only last seen then.
	Until *time.Time `json:"until,omitempty"`
	// Minion is the id that an event of a master's log is about.
	Minion string `json:"minion,omitempty"`
	// Record is set on an action event.
	Record *Record `json:"action,omitempty"`
}

// EventKind is what happened.
type EventKind string

// The kinds of event. A loss is followed by a failover or a reconnect once a link is up again. A failback is no loss.
const (
	EventStarted   EventKind = "started"
	EventStopped   EventKind = "stopped"
	EventLost      EventKind = "lost"
	EventConnected EventKind = "connected"
	EventReconnect EventKind = "reconnect"
	EventFailover  EventKind = "failover"
	EventFailback  EventKind = "failback"
	EventAction    EventKind = "action"
	EventFinding   EventKind = "finding"
	// EventAuthenticated is a master's word that it let a minion in.
	EventAuthenticated EventKind = "authenticated"
)

// IsSwitch tells whether the event made a new link in place of an old one.
func (k EventKind) IsSwitch() bool {
	return k == EventFailover || k == EventFailback || k == EventReconnect
}

// Cause is why a link ended. It is empty when that is not known.
type Cause string

// The causes.
const (
	CauseAliveCheck   Cause = "alive check"
	CauseClosedStream Cause = "closed stream"
	CauseFailback     Cause = "failback"
	CauseOperator     Cause = "operator"
	CauseGuard        Cause = "guard"
)

// Record is the audit entry of an action.
type Record struct {
	// Who is the user, with the sudo user and the ssh client where there are any.
	Who     string  `json:"who"`
	Plan    Plan    `json:"plan"`
	Consent Consent `json:"consent"`
	// Result is nil while the action runs, and for good if its process was killed.
	Result *Result `json:"result"`
}

// Query narrows the timeline. Zero values set no bound.
type Query struct {
	Since time.Time `json:"since,omitzero"`
	Until time.Time `json:"until,omitzero"`
	// Zone names the time zone of the log's local times.
	Zone string `json:"zone,omitempty"`
	// Partial asks for what has been read so far, without waiting for a large log.
	Partial bool `json:"partial,omitempty"`
}

// History is the timeline of one minion.
type History struct {
	// Events come oldest first.
	Events   []Event   `json:"events"`
	Findings []Finding `json:"findings"`
	// Periods cover the time from the first event on, in order of their start.
	Periods []Period `json:"periods"`
	// Loading means that older events are still being read.
	Loading bool `json:"loading,omitempty"`
	// Notes say what could not be read or kept.
	Notes []string `json:"notes,omitempty"`
	// Errors are those of a saved log that point to no finding, the most frequent first.
	Errors []LoggedError `json:"errors,omitempty"`
}

// LoggedError counts the errors of a log that have the same fixed words.
type LoggedError struct {
	Count int       `json:"count"`
	Text  string    `json:"text"`
	Last  time.Time `json:"last,omitzero"`
}

// Period is a stretch of time on one master, on none, or with no evidence. Those of an active-active minion overlap.
type Period struct {
	Start time.Time `json:"start"`
	End   time.Time `json:"end"`
	// Attached is Yes on Master, No on no master, and Unsure where there is no evidence.
	Attached Answer `json:"attached"`
	Master   string `json:"master,omitempty"`
}

// Recent is what the end of the log and the live record say, for diagnosis.
type Recent struct {
	// Log names the file or journal that was read, and is empty when there is none.
	Log string `json:"log"`
	// Problem says why the log could not be read.
	Problem string `json:"problem,omitempty"`
	// Events come oldest first.
	Events []Event `json:"events"`
	// Complaints hold the latest of each kind and master that no good connection has followed.
	Complaints []Complaint `json:"complaints"`
	// Failures hold the latest failed job or request of each kind.
	Failures []Complaint `json:"failures,omitempty"`
}

// Complaint is an error in the daemon's log that points to a finding.
type Complaint struct {
	Code Code      `json:"code"`
	At   time.Time `json:"at,omitzero"`
	// Master is as the log names it, and empty where it names none.
	Master string `json:"master,omitempty"`
	PID    int    `json:"pid,omitempty"`
	Line   string `json:"line"`
}

// Latest is the last moment at which the error can have happened, since a log may have whole seconds.
func (c Complaint) Latest() time.Time {
	if !c.At.IsZero() && c.At.Nanosecond() == 0 {
		return c.At.Add(time.Second)
	}
	return c.At
}
