// Package release holds what differs between Salt's releases and transports. Code asks it for a trait, never for a
// version. What people patch, or each branch fixed at a time of its own, package install reads from Salt's files.
package release

// Traits is a set of the ways in which one Salt differs from another.
type Traits uint32

// Has tells whether the set holds the trait.
func (t Traits) Has(trait Traits) bool { return t&trait != 0 }

// The traits. Where a Salt has neither of a pair, it is not known which holds.
const (
	// ReadsBareFrames and ReadsLengthFrames tell whether the minion's bus wants a length before each message.
	ReadsBareFrames Traits = 1 << iota
	ReadsLengthFrames
	// AnswersRoundTrip passes the answer to a request over the daemon's own channel back to the bus.
	AnswersRoundTrip

	// SendsKeyAsIs signs in with minion.pub as it is, final newline included.
	SendsKeyAsIs
	// ComparesKeyAsIs strips the cached key of the master, and not the offered one.
	ComparesKeyAsIs
	// LacksAlgorithms ignores encryption_algorithm and signing_algorithm.
	LacksAlgorithms
	// TakesAnyCertificate verifies a master over TLS only where cert_reqs says so.
	TakesAnyCertificate
	// SpeaksProtocol1 sends no version and no nonce, and gets an answer that is not signed. It and SpeaksProtocol2 are
	// refused by masters with minimum_auth_version 3. SpeaksProtocol3 needs a session key.
	SpeaksProtocol1
	SpeaksProtocol2
	SpeaksProtocol3

	// TriesOnce and TriesForEver give the default of master_tries on Linux.
	TriesOnce
	TriesForEver
	// ExitsAfterTries was seen to exit when master_tries run out at one master of several. Others may.
	ExitsAfterTries

	// RunsNoAliveJob schedules no alive job and no failback job, whatever the interval.
	RunsNoAliveJob
	// StartsAliveJobUnasked schedules those jobs after a switch even with no interval.
	StartsAliveJobUnasked
	// RunsNewJobsAtOnce does not wait for the interval of a new alive or failback job.
	RunsNewJobsAtOnce
	// DropsJobsWithPillar loses those jobs when the pillar is refreshed before a switch and again after it.
	DropsJobsWithPillar

	// NoticesClose leaves a master that closes the connection, with no alive check.
	NoticesClose
	// SpinsOnClose reads a closed subscription over and over, and its loop does nothing else.
	SpinsOnClose
	// RedialsOldAddress dials a lost master at the same address until Salt itself notices the loss.
	RedialsOldAddress
	// IgnoresKeepalive has no use for the tcp_keepalive options.
	IgnoresKeepalive

	// DialsForEver never goes on from a master to which no connection can be made.
	DialsForEver
	// WaitsForEver never goes on from a master that takes the connection and does not answer.
	WaitsForEver
	// KeepsOldSockets may hold all its sockets to a master that it was told to leave.
	KeepsOldSockets
	// MixesUpSessions keeps the next master's session key for the old one, if it leaves with a request under way.
	// It then receives no jobs when it returns.
	MixesUpSessions

	// LogsEachRequest has masters that log an error for every request, a ping included. A greeting is none.
	LogsEachRequest
	// ConnectsForEachRequest uses no request socket twice, so an idle one tells nothing.
	ConnectsForEachRequest

	// KeepsSpareFiles starts no job within 100 descriptors of its limit.
	KeepsSpareFiles
	// RemovesJobFiles removes the file of a job that ran in a thread. Others leave it after the job has ended.
	RemovesJobFiles

	// ConnectsTwice opens a second request connection for a request that comes while it makes the first.
	// It then reads no answers, and returns no jobs, until it leaves that master.
	ConnectsTwice
)
