package link

import (
	"net/netip"
	"slices"
	"time"

	"saltlink/internal/list"
)

// Schema is the version of every JSON document.
const Schema = 1

// Snapshot is the verdict on one minion at one moment. It is an entry of `check --json`.
type Snapshot struct {
	Host        string     `json:"host"`
	ID          string     `json:"id"`
	Kind        DaemonKind `json:"kind,omitempty"`
	SaltVersion string     `json:"salt_version"`
	Transport   string     `json:"transport"`
	Mode        Mode       `json:"mode"`
	Status      Status     `json:"status"`
	// Summary is the verdict in one plain sentence: that of the first finding, or where the minion is attached.
	Summary string `json:"summary"`
	// AttachedTo names masters as configured. It is nil when the daemon's sockets could not be seen.
	AttachedTo []string `json:"attached_to"`
	Masters    []Master `json:"masters"`
	// Path has five steps for each link that the minion has or should have.
	Path []PathStep `json:"path"`
	// Findings come worst first, and causes before their symptoms.
	Findings []Finding `json:"findings"`
	// Ignored are the codes of the findings that saltlink_ignore has left out.
	Ignored []Code `json:"ignored,omitempty"`

	At        time.Time `json:"at"`
	OS        string    `json:"os"`
	ConfigDir string    `json:"config_dir"`
	// Daemon is nil when none runs.
	Daemon *Daemon `json:"daemon"`
	// Check is the kind of alive check that this installation runs.
	Check         CheckKind `json:"installed_check"`
	AliveInterval Millis    `json:"alive_interval_ms"`
	Sockets       []Socket  `json:"sockets"`
	Jobs          []Job     `json:"jobs"`
	Options       []Option  `json:"options"`
	// Blocked holds the reason for each action that cannot be planned now, as far as it is known without a rehearsal.
	Blocked map[Action]string `json:"blocked,omitempty"`
	// Switches counts failovers, failbacks and reconnects in the last hour, as far as they are known.
	Switches int `json:"switches_last_hour"`
	// Hold and GuardPause are nil unless one is in force.
	Hold       *Hold `json:"hold,omitempty"`
	GuardPause *Term `json:"guard_pause,omitempty"`
	// Notes are things that limit this look, such as a history store that cannot be opened.
	Notes []string `json:"notes,omitempty"`
}

// Master finds a master by its name as configured.
func (s Snapshot) Master(name string) (Master, bool) {
	return list.Find(s.Masters, func(m Master) bool { return m.Name == name })
}

// Finding finds the first finding with the code.
func (s Snapshot) Finding(code Code) (Finding, bool) {
	return list.Find(s.Findings, func(f Finding) bool { return f.Code == code })
}

// DaemonKind is empty for a minion.
type DaemonKind string

// The other daemons that have a link to a master.
const (
	KindProxy  DaemonKind = "proxy"
	KindSyndic DaemonKind = "syndic"
)

// Mode is how a minion uses its masters. It is empty when that is not known.
type Mode string

// The modes.
const (
	ModeSingle       Mode = "single"
	ModeFailover     Mode = "failover"
	ModeActiveActive Mode = "active-active"
	ModeDisabled     Mode = "disabled"
)

// Status is the overall verdict.
type Status string

// The statuses.
const (
	StatusOK       Status = "ok"
	StatusWarning  Status = "warning"
	StatusCritical Status = "critical"
	StatusUnknown  Status = "unknown"
)

// Rank orders statuses from best to worst. A known outage outranks a blind spot, which outranks a warning.
func (s Status) Rank() int {
	return slices.Index([]Status{StatusOK, StatusWarning, StatusUnknown, StatusCritical}, s)
}

// Daemon is the process that runs the minion's loop.
type Daemon struct {
	PID     int       `json:"pid"`
	Started time.Time `json:"started"`
	// Answers tells whether the loop answers on the event bus.
	Answers Answer `json:"answers"`
	Reply   Millis `json:"reply_ms"`
	// RoundTrip tells whether a request came back over the daemon's own channel.
	// A deep look tries, and any look after a request has failed.
	RoundTrip Answer `json:"round_trip"`
}

// CheckKind is how Salt's installed alive check decides. It is empty when that is not known.
type CheckKind string

// The alive checks that Salt has shipped.
const (
	CheckRemoteEnd CheckKind = "remote-end"
	CheckLocalEnd  CheckKind = "local-end"
	CheckNetstat   CheckKind = "netstat"
)

// Job is one of the link's jobs in the daemon's live schedule.
type Job struct {
	Name   string `json:"name"`
	Master string `json:"master"`
	Every  Millis `json:"every_ms"`
	// Leftover marks the harmless alive job of an earlier master.
	Leftover bool `json:"leftover"`
	// Disabled tells that the job, or the whole schedule, is switched off.
	Disabled bool `json:"disabled"`
}

// Option is one effective link option, for display.
type Option struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	// Source is file:line, or empty for a default.
	Source string `json:"source"`
}

// Socket is a connection that bears on the link or on Salt's alive check.
type Socket struct {
	Local  netip.AddrPort `json:"local"`
	Remote netip.AddrPort `json:"remote"`
	State  string         `json:"state"`
	PID    int            `json:"pid,omitempty"`
	// Owner is daemon, job, a program's name, or empty when it is not known.
	Owner  string `json:"owner"`
	Master string `json:"master"`
	// Role is publish, request, or empty.
	Role string `json:"role"`
	// Counts marks the socket that is the link, and Why says why it is or is not.
	Counts bool   `json:"counts"`
	Why    string `json:"why"`
	// Health is nil where the platform does not tell.
	Health *SocketHealth `json:"health"`
}

// SocketHealth is what the kernel knows of a connection.
type SocketHealth struct {
	RTT          Millis `json:"rtt_ms"`
	SendQueue    uint32 `json:"send_queue"`
	ReceiveQueue uint32 `json:"receive_queue"`
	Retransmits  uint32 `json:"retransmits"`
	LastData     Millis `json:"last_data_ms"`
}
