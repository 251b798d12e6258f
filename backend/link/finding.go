package link

// Finding is one fault, or one piece of advice.
type Finding struct {
	Code     Code     `json:"code"`
	Severity Severity `json:"severity"`
	// Master is empty when the finding is not about one master.
	Master   string   `json:"master"`
	Summary  string   `json:"summary"`
	Evidence []string `json:"evidence"`
	Remedy   string   `json:"remedy"`
	// Minions are the ids that a finding of a master's log is about.
	Minions []string `json:"minions,omitempty"`
	// Step is the step of the job path that the finding is about, if any.
	Step StepName `json:"step,omitempty"`
	// Cure is the action that applies the remedy, where saltlink has one.
	Cure *Request `json:"cure,omitempty"`
}

// Severity is how much a finding matters.
type Severity string

// The severities.
const (
	// Critical means that jobs are being lost now.
	Critical Severity = "critical"
	// Warning means that redundancy is lost or trouble is coming.
	Warning Severity = "warning"
	// Info is advice, and never changes the status.
	Info Severity = "info"
)

// Code is the stable name of a kind of finding.
type Code string

// The finding codes. Package diagnose describes each that a minion can have.
const (
	CodeHostUnreachable    Code = "host-unreachable"
	CodeNoMinion           Code = "no-minion"
	CodeNeedsPrivilege     Code = "needs-privilege"
	CodeCannotTell         Code = "cannot-tell"
	CodeConfigInvalid      Code = "config-invalid"
	CodeExitsOnMasterLoss  Code = "exits-on-master-loss"
	CodeMinionDown         Code = "minion-down"
	CodeMinionUnresponsive Code = "minion-unresponsive"
	CodeMinionDuplicate    Code = "minion-duplicate"
	CodeStaleAddress       Code = "stale-address"
	CodeWrongEnd           Code = "alive-check-wrong-end"
	CodeWrongPort          Code = "alive-check-wrong-port"
	CodeKeyRejected        Code = "key-rejected"
	CodeKeyPending         Code = "key-pending"
	CodeMasterKeyMismatch  Code = "master-key-mismatch"
	CodeSigningMismatch    Code = "signing-mismatch"
	CodeVersionMismatch    Code = "version-mismatch"
	CodeTransportMismatch  Code = "transport-mismatch"
	CodeDNSFailure         Code = "dns-failure"
	CodeMasterMoved        Code = "master-moved"
	CodeMasterUnreachable  Code = "master-unreachable"
	CodeMasterUnresponsive Code = "master-unresponsive"
	CodeNotConnected       Code = "not-connected"
	CodeOutOfDescriptors   Code = "out-of-descriptors"
	CodeDiskFull           Code = "disk-full"
	CodeMinionKeyInvalid   Code = "minion-key-invalid"
	CodePublisherStalled   Code = "publisher-stalled"
	CodeLinkDropped        Code = "link-dropped"
	CodeMTUBlackhole       Code = "mtu-blackhole"
	CodeClockSkew          Code = "clock-skew"
	CodeRequestsFailing    Code = "requests-failing"
	CodeFlapping           Code = "flapping"
	CodeConfigSuspect      Code = "config-suspect"
	CodeConfigNotLoaded    Code = "config-not-loaded"
	CodeAliveCheckOff      Code = "alive-check-off"
	CodeFailbackInactive   Code = "failback-inactive"
	CodeMineJobMissing     Code = "mine-job-missing"
	CodeRestartPending     Code = "restart-pending"
	CodeMasterless         Code = "masterless"
	CodeMasterDown         Code = "master-down"
	CodeEventBusStalled    Code = "event-bus-stalled"
	CodeDuplicateID        Code = "duplicate-id"
	CodeHeld               Code = "held"
	CodeGuardPaused        Code = "guard-paused"
	CodeLeftoverAliveJobs  Code = "leftover-alive-jobs"
	CodeKeepaliveDefault   Code = "keepalive-default"
	CodeLogHidesFailovers  Code = "log-hides-failovers"
)
