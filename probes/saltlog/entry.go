// Package saltlog reads what Salt's logs say about the link between minions and masters. A debug log holds secrets,
// so only the fixed words of a message leave this package, with the names of masters and minions.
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
	// SignInTimedOut and NoLink say that the minion has no master, and not why. Only saved logs give them.
	SignInTimedOut
	NoLink

	// These may be a minion's or a master's.

	// RequestFailed is a request that timed out or was refused, and JobCrashed a job that the system ended.
	RequestFailed
	JobCrashed
	// Only saved logs give those from here to BrokeOff.
	DiskFull
	OutOfFiles
	KeyUnreadable
	ConfigBroken
	// OtherError is an error that is not known, and Harmless a line that says nothing of the link.
	OtherError
	Harmless
	// BrokeOff follows the last entry of a packed file that ends too early.
	BrokeOff

	// These are a master's, and name a minion where its release does.
	MinionTooOld
	RequestExpired
	KeyDenied
	SecondReturn
	JobNotStored
	// Only saved logs give the rest.
	KeyWaits
	KeyRefused
	Authenticated
	Returned
	MasterStarted
	MasterStopped
	PortTaken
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
	// OfMaster tells a master's entry from a minion's, and Input names the saved log that holds it.
	OfMaster bool
	Input    string
	// Windows means that the log has shown a Windows path.
	Windows bool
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
	// OfMaster follows a master's messages, and not a minion's.
	// In a saved log it settles only those that may be either's.
	OfMaster bool
}
