// Package masterview is the view from a Salt master: who is connected, who flaps, who waits for a key,
// and which sockets lead nowhere.
package masterview

import (
	"cmp"
	"fmt"
	"net/netip"
	"strings"
	"time"

	"saltlink/backend/link"
	"saltlink/internal/list"
)

// View is what a master shows at one moment. It is the body of `master --json`. A list that could not be read is nil.
type View struct {
	At          time.Time `json:"at"`
	ConfigDir   string    `json:"config_dir"`
	Interface   string    `json:"interface"`
	PublishPort int       `json:"publish_port"`
	RequestPort int       `json:"request_port"`
	Transport   string    `json:"transport"`
	// Running tells whether the publish port takes connections.
	Running link.Answer `json:"running"`
	// Listened is the time that the start events were counted over.
	Listened link.Millis `json:"listened_ms"`
	Pinged   bool        `json:"pinged"`
	// Minions are the accepted ones, worst first.
	Minions  []Minion `json:"minions"`
	Pending  []string `json:"pending"`
	Rejected []string `json:"rejected"`
	Denied   []string `json:"denied"`
	// Dead are the sockets whose peer does not acknowledge what is sent to it.
	Dead []Socket `json:"dead_sockets"`
	// Unexplained counts the publish sockets that belong to no minion in particular.
	Unexplained *int     `json:"unexplained_sockets"`
	Notes       []string `json:"notes"`
	// Masters has the health of each that the view is from.
	Masters []Health `json:"masters,omitempty"`
}

// Minion is one accepted minion.
type Minion struct {
	ID        string      `json:"id"`
	Connected link.Answer `json:"connected"`
	// Why is the evidence for Connected.
	Why string `json:"why"`
	// Address is that of its socket, and Heard is how long ago anything came over that.
	Address *netip.Addr `json:"address"`
	Heard   link.Millis `json:"heard_ms"`
	// Answers is whether test.ping came back, where one was sent.
	Answers link.Answer `json:"answers"`
	// Starts counts start events while the bus was listened to.
	Starts    *int        `json:"starts"`
	PerMinute *float64    `json:"starts_per_minute"`
	Flapping  link.Answer `json:"flapping"`
	// On names the masters that have it, in a view from several. As a pointer it keeps the type comparable.
	On *[]string `json:"on,omitempty"`
	// LastAddress is where its host is looked for.
	LastAddress *netip.Addr `json:"last_address"`
	Drained     *Drained    `json:"drained,omitempty"`
}

// Masters lists what On names.
func (m Minion) Masters() []string {
	if m.On == nil {
		return nil
	}
	return *m.On
}

// Socket is one of the master's connections.
type Socket struct {
	Local  netip.AddrPort `json:"local"`
	Remote netip.AddrPort `json:"remote"`
	// Role is publish or request.
	Role string `json:"role"`
	// Minions last reported the remote address as theirs.
	Minions    []string    `json:"minions"`
	SendQueue  uint32      `json:"send_queue"`
	Unanswered uint32      `json:"unanswered"`
	Heard      link.Millis `json:"heard_ms"`
}

// State is the minion's link in a word or two, with how much that matters.
func (m Minion) State() (string, link.Status) {
	state, status := "connected", link.StatusOK
	for _, r := range rules {
		if r.has != nil && r.has(m) && r.status.Rank() >= status.Rank() {
			state, status = r.state, r.status
		}
	}
	return state, status
}

// Rate writes the start events a minute, or a dash.
func (m Minion) Rate() string {
	if m.PerMinute == nil || *m.PerMinute == 0 {
		return "-"
	}
	return fmt.Sprintf("%.1f", *m.PerMinute)
}

// Place writes its address or its last, or a dash.
func (m Minion) Place() string {
	if address := cmp.Or(m.Address, m.LastAddress); address != nil {
		return address.String()
	}
	return "-"
}

func (s Socket) String() string {
	text := fmt.Sprintf("%s socket to %s", s.Role, s.Remote)
	if len(s.Minions) > 0 {
		text += " (" + strings.Join(s.Minions, ", ") + ")"
	}
	if s.Unanswered == 0 {
		return fmt.Sprintf("%s: idle, last heard %s ago", text, s.Heard)
	}
	return fmt.Sprintf("%s: %d bytes queued, %d tries unanswered, last heard %s ago",
		text, s.SendQueue, s.Unanswered, s.Heard)
}

// Summary is the view in one line.
func (v View) Summary() string {
	if v.Running == link.No && len(v.Masters) > 1 {
		return "No master is running."
	}
	if v.Running == link.No {
		return fmt.Sprintf("The master is not running: nothing listens on port %d.", v.PublishPort)
	}
	text := connectedOf(v.count(link.Yes), len(v.Minions))
	if v.Minions == nil {
		text = "The accepted minions are not known"
	}
	for _, r := range rules {
		if count := r.findings(v); count > 0 && r.one != "" {
			text += ", " + link.Count(count, r.one, r.many)
		}
	}
	return text + "."
}

func (v View) count(connected link.Answer) int {
	return len(list.Where(v.Minions, func(m Minion) bool { return m.Connected == connected }))
}

func connectedOf(connected, accepted int) string {
	return fmt.Sprintf("%d of %s connected", connected, link.Count(accepted, "accepted minion", "accepted minions"))
}
