// Package master asks a Salt master whether it is there, and whether it and a minion would accept each other.
package master

import "time"

// Transport is Salt's option of that name.
type Transport string

// The transports that can be probed.
const (
	ZeroMQ Transport = "zeromq"
	TCP    Transport = "tcp"
	WS     Transport = "ws"
	// Detect takes the transport that the master speaks.
	Detect Transport = "detect"
)

// Target is a master as the minion's config names it.
type Target struct {
	Host      string    `json:"host"`
	Port      int       `json:"port"`              // the request port; 0 means 4506
	Transport Transport `json:"transport"`         // empty means zeromq
	IPv6      *bool     `json:"ipv6,omitempty"`    // Salt's ipv6 option; nil means either family
	Source    string    `json:"source,omitempty"`  // the local address to connect from
	Address   string    `json:"address,omitempty"` // if set, used instead of looking Host up
	TLS       bool      `json:"tls,omitempty"`     // the minion has the ssl option, which tcp and ws honour
	// Authorities lists, as PATH does, the files against which the minion verifies a certificate.
	Authorities    string `json:"authorities,omitempty"`
	AnyCertificate bool   `json:"any_certificate,omitempty"`
}

// Depth says how much a probe asks of the master.
type Depth string

// The depths. A Greeting sends no request: it shows that the master's loop runs, not that its workers do.
const (
	Greeting Depth = "greeting"
	Ping     Depth = "ping"
	// LargePing fills several packets. The master sends it back, so it tests both directions.
	LargePing Depth = "large-ping"
	// authentication is a Ping that goes on without a certificate, though the master may log that.
	authentication Depth = "authentication"
	// Publisher is the greeting of a publish port, given as the target's port. It subscribes to nothing.
	// While it lasts, the connection passes Salt's alive check.
	Publisher Depth = "publisher"
)

// Failure says where a probe stopped. It is empty when the master answered.
type Failure string

// The failures, in the order in which a probe can meet them.
const (
	NoSuchName     Failure = "no-such-name"
	LookupTimeout  Failure = "lookup-timeout" // also a resolver that cannot be reached, or that fails
	Refused        Failure = "refused"
	ConnectTimeout Failure = "connect-timeout"
	NoRoute        Failure = "no-route"
	NoGreeting     Failure = "no-greeting" // connected, and then silence or a close
	NoAnswer       Failure = "no-answer"   // greeted, and then no answer to the request
	OtherTransport Failure = "other-transport"
	NotSalt        Failure = "not-salt"
	// the port opens, but only one end has TLS, or asking needs the minion's private TLS key: unknown, not down
	TLS Failure = "tls"
	// cancelled, or this host could not try (no descriptors, an unknown transport): unknown, not down
	NotProbed Failure = "not-probed"
)

// Result is what a probe saw. Times of steps that were not completed are zero.
type Result struct {
	Depth     Depth    `json:"depth"` // the depth used
	Addresses []string `json:"addresses,omitempty"`
	// the first that connects or, if none does, the one that Salt would take
	Address     string        `json:"address,omitempty"`
	LookupTime  time.Duration `json:"lookup_ns,omitempty"`
	ConnectTime time.Duration `json:"connect_ns,omitempty"`
	PingTime    time.Duration `json:"ping_ns,omitempty"` // of the deepest exchange: the greeting or the ping
	Answered    bool          `json:"answered"`
	Failure     Failure       `json:"failure,omitempty"`
	Speaks      Transport     `json:"speaks,omitempty"` // with OtherTransport, where it could be told
	Detail      string        `json:"detail,omitempty"`
	// WantsCertificate tells that the master asked for the minion's own. A probe then ends at the Greeting.
	WantsCertificate bool `json:"wants_certificate,omitempty"`
	// Unverified says why the minion may refuse the master's certificate.
	Unverified string `json:"unverified,omitempty"`
	// ClockAhead is how far the master's clock is ahead of this host's, to the second. Only a ws master tells.
	ClockAhead time.Duration `json:"clock_ahead_ns,omitempty"`
}

// Identity is the minion whose sign-in is rehearsed. The fields are Salt's options; zero values mean its defaults.
type Identity struct {
	ID                  string `json:"id"`
	PKIDir              string `json:"pki_dir"`
	HashType            string `json:"hash_type,omitempty"`
	MasterFinger        string `json:"master_finger,omitempty"`
	VerifySign          bool   `json:"verify_sign,omitempty"`        // verify_master_pubkey_sign
	AlwaysVerifySign    bool   `json:"always_verify_sign,omitempty"` // always_verify_signature
	SignKeyName         string `json:"sign_key_name,omitempty"`      // master_sign_key_name
	OpenMode            bool   `json:"open_mode,omitempty"`
	EncryptionAlgorithm string `json:"encryption_algorithm,omitempty"`
	SigningAlgorithm    string `json:"signing_algorithm,omitempty"`
	// Syndic tells that it keeps its masters' key apart from the minion's.
	Syndic bool `json:"syndic,omitempty"`
	// the minion's release, which decides the request's exact form
	SaltVersion string `json:"salt_version,omitempty"`
}

// KeyState is the master's verdict on the minion.
type KeyState string

// The master's verdicts.
const (
	KeyAccepted     KeyState = "accepted"
	KeyPending      KeyState = "pending"
	KeyRejected     KeyState = "rejected" // also "denied": the master holds another key under this id
	KeyFull         KeyState = "full"     // max_minions is reached
	KeyBadAlgorithm KeyState = "bad-algorithm"
	KeyBadProtocol  KeyState = "bad-protocol"
	KeyNoRights     KeyState = "no-rights" // the minion's public key cannot be read; nothing was sent
	KeyUnknown      KeyState = "unknown"
)

// Trust is the minion's verdict on the master.
type Trust string

// The minion's verdicts. Only Trusted and TrustFirstUse let it connect.
const (
	Trusted          Trust = "trusted"
	TrustFirstUse    Trust = "no-cached-key"
	KeyDiffers       Trust = "key-differs"
	FingerDiffers    Trust = "finger-differs"
	OnlyMasterSigns  Trust = "only-master-signs"
	OnlyMinionChecks Trust = "only-minion-verifies"
	BadSignature     Trust = "bad-signature"
	TrustUnknown     Trust = "unknown"
)

// Rehearsal is the outcome of a sign-in made with the minion's public key alone.
type Rehearsal struct {
	Probe         Result   `json:"probe"`
	Key           KeyState `json:"key"`
	Trust         Trust    `json:"trust"`
	Detail        string   `json:"detail,omitempty"` // why Key or Trust is not the good one
	PublishPort   int      `json:"publish_port,omitempty"`
	OfferedFinger string   `json:"offered_finger,omitempty"` // of the master's key
	CachedFinger  string   `json:"cached_finger,omitempty"`  // of minion_master.pub
	OwnFinger     string   `json:"own_finger,omitempty"`     // of minion.pub

	// OnlyProtocol is the one protocol that the master takes. It is asked for only where the minion's is not known.
	OnlyProtocol int `json:"only_protocol,omitempty"`

	// The salt-key of 3008 prints one of these instead.
	OfferedFileFingers []string `json:"offered_file_fingers,omitempty"`
	OwnFileFingers     []string `json:"own_file_fingers,omitempty"`
}

// WouldConnect reports whether each end was shown to accept the other.
func (r Rehearsal) WouldConnect() bool {
	return r.Key == KeyAccepted && (r.Trust == Trusted || r.Trust == TrustFirstUse)
}
