package saltlog

import (
	"bytes"
	"cmp"
	"net"
	"strconv"
	"strings"
	"time"
)

// messages holds how each message begins. {} stands for one word: a name, an address or a number.
var messages = map[Kind][]string{
	SettingUp:  {"Setting up the Salt Minion"},
	StartingUp: {"Starting up the Salt Minion"},
	Stopping: {
		"Minion received a SIGTERM", "Minion received a SIGINT", "Shutting down the Salt Minion",
		"The Salt Minion is shutdown",
	},
	LinkCreated:   {"Creating minion process manager"},
	MastersListed: {"Got list of available master addresses: ['{}'"},
	AliveJobAdded: {
		"Added new job __master_alive_{} to scheduler", "Updating job settings for scheduled job: __master_alive_{}",
	},
	AliveJobRun:    {"Running scheduled job: __master_alive_{}"},
	JobReceived:    {"User {} Executing command "},
	Lost:           {"Connection to master {} lost"},
	TryingNext:     {"Trying to tune in to next master"},
	Moving:         {"Moving possibly failed master {} to the end of the list of masters"},
	AddressChanged: {"Master ip address changed from {} to {}"},
	AttemptFailed:  {"Master {} could not be reached"},
	Reinitialising: {"Re-initialising subsystems for new master {}"},
	Reestablished:  {"Connection to master {} re-established"},
	Ready:          {"Minion is ready to receive requests"},
	KeyPending: {
		"The Salt Master has cached the public key for this node, this salt minion will wait for {} seconds",
	},
	KeyRejected: {"The Salt Master has rejected this minion's public key"},
	MasterKeyChanged: {
		"The master key has changed",
		"The Salt Master server's public key did not authenticate",
		"The specified fingerprint in the master configuration file",
	},
	SigningMismatch: {
		"The master did not send its public-key signature",
		"The masters sent its public-key signature, but signature verification is not enabled",
		"The masters public could not be verified",
		"Received signed public-key from master {} but signature verification failed",
	},
	DNSFailure: {
		"DNS lookup or connection check of '{}' failed", "Master hostname: '{}' not found or not responsive",
	},
	ProtocolRefused: {"Sign-in attempt failed: bad load"},
	RequestFailed:   errorTexts,
	JobCrashed:      {"An un-handled exception from the multiprocessing process"},
	NoMasterLeft:    {"No master could be reached"},
	ConnectFailed: {
		"TCP Message Client encountered an exception while connecting to {}",
		"WS Message Client encountered an exception while connecting to {}",
	},

	MinionTooOld: {
		"Rejected authentication attempt from minion '{}' using protocol version {}",
		"Rejected authentication attempt from minion 'unknown minion' using protocol version {}",
		"Rejected authentication attempt using protocol version",
	},
	RequestExpired: {"Received request from {} with expired ttl: {}"},
	KeyDenied:      {"Authentication attempt from {} failed, the public keys did not match"},
	SecondReturn: {
		"An extra return was detected from minion {}", "Duplicate return from minion {} for jid {} with a *differing*",
	},
	JobNotStored: {"prep_jid could not store a jid"},
}

// savedMessages are read in saved logs only: on a live host, better evidence is at hand.
// Errors that name no minion are in signs.
var savedMessages = map[Kind][]string{
	traceback: {
		tracebackLine, "site-packages/salt/", "dist-packages/salt/", `site-packages\salt\`,
		"salt.exceptions.Salt", "salt.exceptions.Auth", "Could not deserialize key", "Unable to load PEM file",
	},
	NoLink: {"Minion not connected, cannot return", "Unable to call {} on {}, that syndic is not connected"},
	RequestFailed: {
		"The minion failed to return the job information", "Unable to send mine data to master",
		"Pillar data could not be refreshed", "fire_master failed: master could not be contacted",
	},
	// salt-call prints these with no header.
	SignInTimedOut: {"Unable to sign_in to master: Attempt to authenticate with the salt master failed"},
	KeyPending:     {"Minion failed to authenticate with the master, has the minion key been accepted"},
	OutOfFiles: {
		"Insufficient FD headroom", "FD limit reached (Open: {}, Limit: {}",
		"The number of accepted minion keys({}) should be lower than 1/4 of the max open files soft setting",
	},
	JobNotStored: {"Could not write out jid file"},
	KeyWaits: {
		"New public key for {} placed in pending", "Authentication failed from host {}, the key is in pending",
	},
	KeyRefused: {
		"Public key rejected for {}. Key is present", "New public key for {} rejected via autoreject_file",
		"Pending public key for {} rejected via autoreject_file",
		"Too many minions connected (max_minions={}). Rejecting connection from id {}",
	},
	KeyDenied: {
		"Authentication attempt from {} failed, the public key in pending did not match",
		"Authentication attempt from {} failed, the public keys in pending did not match",
	},
	Authenticated: {"Authentication accepted from {}"},
	PortTaken:     {"Unable to bind socket", "The ports are not available to bind"},
	MasterStarted: {"Setting up the Salt Master", "Starting up the Salt Master"},
	MasterStopped: {"Master received a SIGTERM", "Master received a SIGINT", "The Salt Master is shutdown"},
}

// maxWord is the longest host name.
const maxWord = 255

// A pattern is a message split at its words.
type pattern struct {
	kind  Kind
	parts [][]byte
	// saved marks one of savedMessages.
	saved bool
}

// match reads the message that text begins with, and returns its length.
func (p pattern) match(text []byte) (Entry, int, bool) {
	var bounds [2][2]int
	length := 0
	for i, part := range p.parts {
		if i > 0 {
			size := wordLength(text[length:], ".-_:[]%@")
			if size > 1 && bytes.HasPrefix(part, []byte(".")) {
				size--
			}
			if size == 0 || size > maxWord {
				return Entry{}, 0, false
			}
			bounds[i-1] = [2]int{length, length + size}
			length += size
		}
		if !bytes.HasPrefix(text[length:], part) {
			return Entry{}, 0, false
		}
		length += len(part)
	}
	if p.kind == JobReceived {
		return Entry{Kind: p.kind}, length, true
	}
	message := string(text[:length])
	entry, ok := p.fill(message[bounds[0][0]:bounds[0][1]], message[bounds[1][0]:bounds[1][1]])
	entry.Message = message
	return entry, length, ok
}

func (p pattern) fill(first, second string) (Entry, bool) {
	entry := Entry{Kind: p.kind}
	switch p.kind {
	case KeyPending:
		seconds, _ := strconv.ParseFloat(first, 64)
		entry.Wait = time.Duration(min(max(seconds, 0), 86400) * float64(time.Second))
	case MinionTooOld:
		if second != "" {
			entry.Minion = first
		}
	case RequestExpired, KeyDenied, SecondReturn, KeyWaits, Authenticated, Returned:
		entry.Minion = first
	case KeyRefused:
		entry.Minion = cmp.Or(second, first)
	case NoLink:
		entry.Master = second
	case OutOfFiles:
	case ConnectFailed:
		// The same message is logged for the event bus, with a path or None in place of the address.
		end := strings.LastIndexByte(strings.TrimSuffix(first, ":"), ':')
		entry.Master = strings.Trim(first[:max(end, 0)], "[]")
		return entry, net.ParseIP(entry.Master) != nil
	default:
		entry.Master, entry.To = hostOf(first), hostOf(second)
	}
	return entry, true
}

func hostOf(word string) string {
	if strings.Contains(word, ":") {
		if host, _, err := net.SplitHostPort(word); err == nil {
			return host
		}
	}
	return strings.Trim(word, "[]")
}

func wordLength(text []byte, punctuation string) int {
	for i, c := range text {
		if !isLetter(c) && !isDigit(c) && strings.IndexByte(punctuation, c) < 0 {
			return i
		}
	}
	return len(text)
}

func isLetter(c byte) bool { return c|0x20 >= 'a' && c|0x20 <= 'z' }
func isDigit(c byte) bool  { return c >= '0' && c <= '9' }
