package diagnose

import (
	"cmp"
	"slices"
	"strings"

	"saltlink/backend/link"
	"saltlink/internal/list"
	"saltlink/probes/saltlog"
)

// The remedies that a master's check gives too, from other evidence than the log.
const (
	RaiseMasterLimit = "Raise LimitNOFILE in the master's service, and max_open_files in its config. Then restart it."
	AcceptKey        = "Compare `salt-key -f ID` with that minion's key, and run `salt-key -a ID`. " +
		"Or delete it: `salt-key -d ID`."
)

// masterFaults words what a master's log can show. The names of the minions follow the fault.
var masterFaults = map[link.Code]struct{ fault, remedy string }{
	link.CodeDuplicateID: {
		"Two hosts use one id",
		"Run `salt ID grains.get ipv4` to find one of them. Give the other a new id and a new key.",
	},
	link.CodeKeyRejected: {
		"The master refuses a minion's key",
		"Find it in `salt-key -L`. If it is denied, the minion was reinstalled and no other host has its id, run " +
			"`salt-key -d ID`, and accept its new key. If it was rejected by mistake, run `salt-key " +
			"--include-rejected -a ID`.",
	},
	link.CodeKeyPending: {"A minion's key waits to be accepted", AcceptKey},
	link.CodeVersionMismatch: {
		"The master refuses minions whose Salt is too old",
		"Upgrade Salt on those minions. Until then, `minimum_auth_version: 0` lets them in.",
	},
	link.CodeClockSkew: {
		"The master refuses requests as expired",
		"Compare the clocks of those minions and of the master with a time server.",
	},
	link.CodeDiskFull: {
		"The master cannot write its cache, so it cannot publish jobs",
		"Free space for the master's `cachedir`, or let the master write there again.",
	},
	link.CodeOutOfDescriptors: {"The master may open too few files for its minions", RaiseMasterLimit},
	link.CodeRequestsFailing: {
		"Requests from minions fail on the master",
		"If the error names a file, correct its owner and mode. If it is a timeout, raise `worker_threads`.",
	},
	link.CodeMinionUnresponsive: {"A process of the master crashes", "Read the traceback in the log."},
	link.CodeMinionKeyInvalid: {
		"The master cannot read a key file",
		"If it is a minion's, run `salt-key -d ID` and accept its key again. Restore the master's own from a backup.",
	},
	link.CodeConfigInvalid: {
		"The master cannot start: Salt cannot read its config", "Correct the file that the log names.",
	},
	link.CodeMasterDown: {
		"The master cannot start: it cannot open its ports",
		"Stop the process that holds the ports, often an earlier salt-master, or correct `interface`.",
	},
}

// MasterFault words a fault that a master's log shows.
func MasterFault(code link.Code) string { return masterFaults[code].fault + "." }

// FromMasterLog makes one finding of a master's lines about one fault, with the latest line of each minion.
func FromMasterLog(code link.Code, entries []saltlog.Entry) []link.Finding {
	const shown = 5
	if len(entries) == 0 {
		return nil
	}
	latest := slices.Clone(entries)
	slices.Reverse(latest)
	slices.SortStableFunc(latest, func(a, b saltlog.Entry) int { return cmp.Compare(a.Minion, b.Minion) })
	latest = slices.CompactFunc(latest, func(a, b saltlog.Entry) bool { return a.Minion == b.Minion })
	ids := lines(list.Map(latest, func(e saltlog.Entry) string { return e.Minion })...)
	f := link.Finding{
		Code: code, Severity: link.Warning, Minions: ids, Summary: MasterFault(code), Remedy: masterFaults[code].remedy,
		Evidence: list.Map(latest[:min(shown, len(latest))], func(e saltlog.Entry) string {
			return "The log says: " + e.Line()
		}),
	}
	if len(ids) > 0 {
		f.Summary = masterFaults[code].fault + ": " + link.Some(ids) + "."
	}
	if len(ids) == 1 {
		f.Remedy = strings.ReplaceAll(f.Remedy, " ID", " "+link.ShellWord(ids[0]))
	}
	return one(f)
}
