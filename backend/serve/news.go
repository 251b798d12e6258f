package serve

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"saltlink/backend/link"
	"saltlink/backend/metrics"
	"saltlink/backend/words"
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

// statusHold keeps a passing status out of the log, where it would read as an outage.
const statusHold = 2 * time.Second

// record counts one minion's updates and logs what is new in them, and nothing while all stays as it is.
func record(updates <-chan link.Update, counts *metrics.Minion, log *slog.Logger) {
	statuses := Statuses{Hold: statusHold}
	var notes []string
	for update := range updates {
		counts.Update(update)
		s := update.Snapshot
		say := func(level slog.Level, message string, fields ...any) {
			log.With("minion", words.Minion(s.Host, s.ID)).Log(context.Background(), level, message, fields...)
		}
		for _, event := range update.Events {
			say(levelOfEvent(event), "event", "kind", event.Kind, "at", event.At,
				"from", event.From, "to", event.To, "cause", event.Cause, "text", words.Event(event))
		}
		if statuses.IsNews(s) {
			say(levelOfStatus(s.Status), "status", "status", s.Status, "summary", s.Summary)
		}
		for _, note := range s.Notes {
			if !slices.Contains(notes, note) {
				say(slog.LevelWarn, "note", "text", note)
			}
		}
		notes = s.Notes
	}
}

func levelOfEvent(event link.Event) slog.Level {
	if event.Kind == link.EventLost || event.Kind == link.EventStopped || event.Kind == link.EventFinding {
		return slog.LevelWarn
	}
	return slog.LevelInfo
}

func levelOfStatus(status link.Status) slog.Level {
	switch status {
	case link.StatusOK:
		return slog.LevelInfo
	case link.StatusCritical:
		return slog.LevelError
	default:
		return slog.LevelWarn
	}
}
