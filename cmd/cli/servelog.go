package cli

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"saltlink/backend/history"
	"saltlink/backend/link"
)

// statusSettle keeps the moment between two links from being logged as an outage.
const statusSettle = 2 * time.Second

// streamLog is serve's log on the standard streams.
func (a *app) streamLog() *slog.Logger {
	if a.json {
		return slog.New(slog.NewJSONHandler(a.stdout, nil)).With("schema", link.Schema)
	}
	return slog.New(slog.NewTextHandler(a.stderr, nil))
}

// A narrator logs what is new in one minion's updates, and nothing while all stays as it is.
type narrator struct {
	log *slog.Logger
	// told is the status in the log, and latest the one that has held since.
	told, latest link.Status
	since        time.Time
	notes        []string
}

func (n *narrator) tell(update link.Update) {
	s := update.Snapshot
	say := func(level slog.Level, message string, fields ...any) {
		n.log.Log(context.Background(), level, message, append([]any{"minion", nameOf(s.Host, s.ID)}, fields...)...)
	}
	for _, event := range update.Events {
		say(levelOfEvent(event), "event", "kind", event.Kind, "at", event.At, "from", event.From, "to", event.To, "cause", event.Cause, "text", history.Describe(event))
	}
	if s.Status != n.latest {
		n.latest, n.since = s.Status, s.At
	}
	if s.Status != n.told && !awaitsAnswers(s) && (n.told == "" || s.At.Sub(n.since) >= statusSettle) {
		n.told = s.Status
		say(levelOfStatus(s.Status), "status", "status", s.Status, "summary", s.Summary)
	}
	for _, note := range s.Notes {
		if !slices.Contains(n.notes, note) {
			say(slog.LevelWarn, "note", "text", note)
		}
	}
	n.notes = s.Notes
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
