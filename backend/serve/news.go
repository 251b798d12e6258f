package serve

import (
	"slices"
	"time"

	"saltlink/backend/link"
)

// switchGap covers the instant on no master that every switch has.
const switchGap = time.Second

// Statuses follows one minion's snapshots, and decides when its status is worth telling.
type Statuses struct {
	// Hold is how long each status but the first must last.
	Hold time.Duration

	told, latest link.Status
	since        time.Time
}

// IsNews takes the next snapshot, and reports whether to tell its status now.
func (v *Statuses) IsNews(s link.Snapshot) bool {
	if s.Status != v.latest {
		v.latest, v.since = s.Status, s.At
	}
	lasted := s.At.Sub(v.since).Abs() // The clock may have been set back.
	switching := len(s.Findings) > 0 && s.Findings[0].Code == link.CodeNotConnected && lasted < switchGap
	if s.Status == v.told || switching || awaitsAnswers(s) || v.told != "" && lasted < v.Hold {
		return false
	}
	v.told = s.Status
	return true
}

// awaitsAnswers tells that a master's first answer is still out, or that no finding explains an unknown status.
func awaitsAnswers(s link.Snapshot) bool {
	return slices.ContainsFunc(s.Masters, func(m link.Master) bool { return m.State == link.Probing }) ||
		s.Status == link.StatusUnknown && (len(s.Findings) == 0 || s.Summary != s.Findings[0].Summary)
}
