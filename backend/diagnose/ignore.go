package diagnose

import (
	"slices"

	"saltlink/backend/link"
)

// ignore leaves out the advice that the site has chosen to live with, and warnings about its config.
// Any other finding stays: jobs or the safety of a move depend on it.
func (s *scene) ignore(snapshot *link.Snapshot) {
	for _, code := range s.Config.Link.Ignore {
		if !slices.Contains(Codes(), link.Code(code)) {
			snapshot.Notes = append(snapshot.Notes, "saltlink_ignore has "+code+", which is not the code of a finding.")
		}
	}
	snapshot.Findings = slices.DeleteFunc(slices.Clone(snapshot.Findings), func(f link.Finding) bool {
		if !slices.Contains(s.Config.Link.Ignore, string(f.Code)) {
			return false
		}
		r := ruleOf(f.Code)
		if r.blinds || f.Severity == link.Critical || f.Severity == link.Warning && !r.config {
			snapshot.Notes = append(snapshot.Notes,
				"saltlink_ignore cannot hide "+string(f.Code)+" here: it is a fault.")
			return false
		}
		snapshot.Ignored = append(snapshot.Ignored, f.Code)
		return true
	})
}
