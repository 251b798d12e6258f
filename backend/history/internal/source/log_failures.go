package source

import (
	"maps"
	"slices"
	"strings"

	"saltlink/backend/link"
	"saltlink/internal/list"
	"saltlink/probes/saltlog"
)

// writeErrors are parts of the system's words for a file that cannot be written.
var writeErrors = []string{"space", "quota", "Read-only", "denied", "permitted", "No such file", "too large"}

// fail keeps the latest failure of each kind, whichever process logged it: a job has a pid of its own.
func (r *reader) fail(e saltlog.Entry) {
	code := link.CodeRequestsFailing
	switch {
	case e.Kind == saltlog.RequestFailed:
	case strings.Contains(e.Message, "open files"):
		code = link.CodeOutOfDescriptors
	case slices.ContainsFunc(writeErrors, func(word string) bool { return strings.Contains(e.Message, word) }):
		code = link.CodeDiskFull
	default:
		code = link.CodeMinionUnresponsive
	}
	if r.failures == nil {
		r.failures = map[link.Code]link.Complaint{}
	}
	r.failures[code] = link.Complaint{Code: code, At: e.At, PID: e.PID, Line: e.Line()}
}

// Failures returns the latest failed job or request of each kind, however old.
func (r *reader) Failures() []link.Complaint {
	codes := slices.Sorted(maps.Keys(r.failures))
	return list.Map(codes, func(code link.Code) link.Complaint { return r.failures[code] })
}
