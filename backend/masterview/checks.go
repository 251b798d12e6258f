package masterview

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"saltlink/backend/diagnose"
	"saltlink/backend/fleet"
	"saltlink/backend/link"
	"saltlink/internal/list"
	"saltlink/probes/bus"
	"saltlink/probes/master"
	"saltlink/probes/saltlog"
)

// A check finds one kind of fault of a master.
type check struct {
	code link.Code
	// final tells that no later check can say anything of use.
	final bool
	find  func(signs) []link.Finding
}

// checks lists causes before their symptoms. docs/master.md describes each.
var checks = []check{
	{link.CodeMasterDown, true, signs.down},
	{link.CodeMasterUnresponsive, true, signs.unresponsive},
	{link.CodePublisherStalled, false, signs.stalledPublisher},
	{link.CodeEventBusStalled, false, signs.stalledBus},
	{link.CodeDiskFull, false, signs.fullCache},
	{link.CodeOutOfDescriptors, false, signs.fewDescriptors},
	{link.CodeDuplicateID, false, signs.clones},
	{link.CodeKeyRejected, false, signs.deniedKeys},
	{link.CodeVersionMismatch, false, signs.oldMinions},
	{link.CodeClockSkew, false, signs.lateRequests},
	{link.CodeKeyPending, false, signs.pendingKeys},
	{link.CodeNeedsPrivilege, false, signs.hidden},
	{link.CodeCannotTell, false, signs.untold},
}

func found(severity link.Severity, summary, remedy string, evidence ...string) []link.Finding {
	return []link.Finding{{Severity: severity, Summary: summary, Remedy: remedy, Evidence: evidence}}
}

const restartIt = "Read the master's log, and restart salt-master."

func silent(probe master.Result) bool {
	return !probe.Answered && probe.Failure != master.NotProbed && probe.Failure != master.TLS
}

// down goes by the ports, since a master that was killed leaves its pid file, and may leave workers.
func (s signs) down() []link.Finding {
	if s.requests.Failure != master.Refused || s.running() != link.No {
		return nil
	}
	evidence := fmt.Sprintf("Nothing listens on the ports %d and %d.", s.config.PublishPort, s.config.RetPort)
	if s.pid != 0 {
		return found(link.Critical, "The master's process runs, and does not serve.",
			"If it is starting, check again. Otherwise: "+restartIt, evidence, fmt.Sprintf("It is pid %d.", s.pid))
	}
	return found(link.Critical, "The master is not running.",
		"See why it ended in "+s.config.LogFile+", and start salt-master.", evidence)
}

func (s signs) unresponsive() []link.Finding {
	if !silent(s.requests) || s.running() == link.Unsure {
		return nil
	}
	return found(link.Critical, "The master answers no request: it is frozen or overloaded.",
		"If it is overloaded, raise worker_threads. Otherwise: "+restartIt,
		fmt.Sprintf("On port %d, with %s to answer: %s.", s.config.RetPort, link.Span(answerTime),
			diagnose.Trouble(s.requests)))
}

func (s signs) stalledPublisher() []link.Finding {
	if !silent(s.publisher) || s.running() == link.Unsure {
		return nil
	}
	return found(link.Critical, "The master answers requests, but publishes no jobs.", restartIt,
		fmt.Sprintf("On the publish port, %d: %s.", s.config.PublishPort, diagnose.Trouble(s.publisher)))
}

func (s signs) stalledBus() []link.Finding {
	if s.events.Failure != bus.Timeout && s.events.Failure != bus.Refused {
		return nil
	}
	return found(link.Critical, "The master's event bus does not run, so no return reaches the salt command.",
		restartIt,
		"Its socket does not answer a new connection.")
}

func (s signs) fullCache() []link.Finding {
	cache := s.has.Cache
	if cache.Fault == "" {
		cache = s.jobs.Cache
	}
	if cache.Fault == "" {
		return nil
	}
	evidence := []string{fmt.Sprintf("Salt cannot write to %s: %s.", cache.Dir, cache.Fault)}
	return found(link.Critical, diagnose.MasterFault(link.CodeDiskFull),
		"Free space for "+cache.Dir+", or let the master write there again.",
		append(evidence, quoted(s.about(saltlog.JobNotStored))...)...)
}

// fewDescriptors holds each port's connections against the limit, since another process serves each.
func (s signs) fewDescriptors() []link.Finding {
	const spare, perMinion = 50, 4 // Salt itself asks for four
	limit, accepted := s.has.FileLimit, len(s.keys.Accepted)
	publish := len(list.Where(s.service.Sockets, s.publishes))
	held := max(publish, len(s.service.Sockets)-publish, s.has.OpenFiles)
	evidence := fmt.Sprintf("It may open %d files, holds %d in one process, and has %s.", limit, held,
		link.Count(accepted, "accepted minion", "accepted minions"))
	const remedy = diagnose.RaiseMasterLimit
	switch {
	case limit == 0 || accepted*perMinion <= limit && held+spare < limit:
		return nil
	case held+spare >= limit:
		return found(link.Critical, "The master is at its limit of open files.", remedy, evidence)
	default:
		return found(link.Warning, diagnose.MasterFault(link.CodeOutOfDescriptors), remedy, evidence)
	}
}

// clones needs more than a second return in the log: a minion that tries a return again causes one too.
func (s signs) clones() []link.Finding {
	lines := list.Where(s.about(saltlog.KeyDenied), s.fromConnected)
	if s.view.Unexplained != nil && *s.view.Unexplained > 0 {
		lines = append(lines, s.about(saltlog.SecondReturn)...)
	}
	return diagnose.FromMasterLog(link.CodeDuplicateID, lines)
}

func (s signs) fromConnected(e saltlog.Entry) bool {
	return slices.ContainsFunc(s.view.Minions, func(m Minion) bool {
		return m.ID == e.Minion && m.Connected == link.Yes
	})
}

func (s signs) deniedKeys() []link.Finding {
	return diagnose.FromMasterLog(link.CodeKeyRejected,
		list.Where(s.about(saltlog.KeyDenied), func(e saltlog.Entry) bool { return !s.fromConnected(e) }))
}

func (s signs) oldMinions() []link.Finding {
	return diagnose.FromMasterLog(link.CodeVersionMismatch, s.about(saltlog.MinionTooOld))
}

func (s signs) lateRequests() []link.Finding {
	return diagnose.FromMasterLog(link.CodeClockSkew, s.about(saltlog.RequestExpired))
}

func quoted(lines []saltlog.Entry) []string {
	const most = 3
	return list.Map(list.Last(lines, most), func(e saltlog.Entry) string { return "The log says: " + e.Line() })
}

func (s signs) pendingKeys() []link.Finding {
	pending := s.keys.Pending
	if len(pending) == 0 {
		return nil
	}
	return found(link.Warning,
		link.Count(len(pending), "key waits", "keys wait")+" to be accepted: "+fleet.Some(pending)+".",
		diagnose.AcceptKey,
		"A minion with a pending key waits here, and tries no other master.")
}

func (s signs) hidden() []link.Finding {
	if s.events.Failure != bus.Denied && !errors.Is(s.keysErr, fs.ErrPermission) &&
		!errors.Is(s.logProblem, fs.ErrPermission) {
		return nil
	}
	return found(link.Info, "This user cannot see the master's keys, log or event bus.",
		"Run saltlink as root, or as the master's user.")
}

func (s signs) untold() []link.Finding {
	var what string
	switch {
	case s.running() == link.Unsure:
		what = "whether the master serves: its ports cannot be seen from here"
	case !s.requests.Answered:
		what = "whether the master answers: " + diagnose.Trouble(s.requests)
	case s.events.Failure == bus.NoSocket || s.events.Failure == bus.Broken:
		what = "whether the event bus runs: " + s.events.Detail
	case s.has.Cache.Problem != "" && s.hidden() == nil:
		what = "whether the cache can be written: " + s.has.Cache.Problem
	default:
		return nil
	}
	return found(link.Info, "Cannot tell "+what+".", "Name the master's own config directory with -c, on its own host.")
}
