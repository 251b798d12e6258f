package source

import (
	"maps"
	"slices"

	"saltlink/backend/history/internal/ticket"
	"saltlink/backend/link"
	"saltlink/internal/list"
	"saltlink/probes/saltlog"
)

// fail keeps the latest failure of each kind, whichever process logged it: a job has a pid of its own.
func (r *reader) fail(e saltlog.Entry) {
	code := ticket.CodeOf(e)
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
