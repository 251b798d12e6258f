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
