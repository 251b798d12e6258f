// Package saltlog reads what a minion's log says about its link to the masters. A debug log holds secrets,
// so only messages that match a named pattern leave this package, and of those only the part that matched.
package saltlog

import (
	"strconv"
	"strings"
	"time"
)

// Kind says what a message is about.
type Kind uint8

// The messages. Those from KeyPending on are errors.
const (
	SettingUp Kind = iota + 1
	StartingUp
	Stopping
	// LinkCreated is logged once for each link that the daemon means to hold.
	LinkCreated
	// MastersListed names the first master of a failover list.
	MastersListed
	AliveJobAdded
	AliveJobRun
	JobReceived
	Lost
	TryingNext
	Moving
	// AddressChanged has the old address in Master and the new one in To.
	AddressChanged
	AttemptFailed
	Reinitialising
	Reestablished
	Ready
	KeyPending
	KeyRejected
	MasterKeyChanged
	SigningMismatch
	DNSFailure
	NoMasterLeft
	ConnectFailed
	// ProtocolRefused is a master's answer to a minion that is too old for it.
	ProtocolRefused
	// RequestFailed is a request that timed out or was refused, and JobCrashed a job that the system ended.
	RequestFailed
	JobCrashed

	// These are a master's, and name a minion where its release does.
	MinionTooOld
	RequestExpired
	KeyDenied
	SecondReturn
	JobNotStored
)

// Entry is one message. Its strings hold only letters, digits and punctuation.
type Entry struct {
	Kind Kind
	// At is zero where the line has no date and time, and Stamp is the time as it was written.
	At    time.Time
	Stamp string
	// PID is 0 where the line has none.
	PID   int
	Level string
	// Master is a name or an address, without a port.
	Master string
	To     string
	// Minion is the id in a master's message.
	Minion string
	// Wait is how long a minion with a pending key waits before it tries again.
	Wait time.Duration
	// Message is the part of the message that matched.
	Message string
	// Cut means that the file ends in the message's last word, which may therefore be incomplete.
	Cut bool
}

// Line writes the entry as a log line, in one shape whatever the log's was.
func (e Entry) Line() string {
	var line strings.Builder
	line.Grow(len(e.Stamp) + len(e.Level) + len(e.Message) + 14)
	if e.Stamp != "" {
		line.WriteString(e.Stamp)
		line.WriteByte(' ')
	}
	if e.Level != "" {
		line.WriteString("[" + e.Level + "]")
	}
	if e.PID != 0 {
		line.WriteString("[" + strconv.Itoa(e.PID) + "]")
	}
	if e.Level != "" || e.PID != 0 {
		line.WriteByte(' ')
	}
	line.WriteString(e.Message)
	return line.String()
}

// Options say how to read a log. The zero value reads Salt's usual formats in this host's time zone.
type Options struct {
	// Format and DateFormat are log_fmt_logfile and log_datefmt_logfile. Lines in the usual shapes are read as well.
	Format     string
	DateFormat string
	// Zone is that of times that name none. Left nil, a followed file is searched for a sign of it.
	Zone *time.Location
	// OfMaster reads a master's messages, and not a minion's.
	OfMaster bool
}
