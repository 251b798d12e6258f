package history

import (
	"context"
	"fmt"
	"time"
	_ "time/tzdata" // Windows and small containers have no zone files.

	"saltlink/backend/history/internal/source"
	"saltlink/backend/link"
	"saltlink/probes/config"
	"saltlink/probes/saltlog"
)

// ReadLogs makes a history of saved logs alone. c may be empty; where the minion's config is at hand, it gives
// the log's format and tells a failback from a failover. Nothing is stored.
func ReadLogs(ctx context.Context, inputs []saltlog.Input, c config.Config, query link.Query) (link.History, error) {
	zone, err := zoneOf(query)
	if err != nil {
		return link.History{}, err
	}
	log, err := source.SavedLog(ctx, inputs, c, zone, query.Until)
	if err != nil {
		return link.History{}, err
	}
	// The log is not used after this, so that its keys can be freed.
	entries, notes, complaints, end := log.Entries, log.Notes(), log.LastComplaints(), log.LastLine
	masters := source.Masters{Config: c.Link}
	for _, e := range entries {
		end = source.Later(end, masters.Rename(e).Last())
	}
	forgetKeys(entries)
	history := sumUp(entries, nil, end) // The log's own order is right even where its clock went back.
	history.Notes = notes
	return link.Aim(link.Target{Host: "the minion"}, answer(history, complaints, query)), nil
}

func zoneOf(query link.Query) (*time.Location, error) {
	if query.Zone == "" {
		return nil, nil
	}
	return Zone(query.Zone)
}

// Zone finds a time zone by its name, such as Europe/Berlin, or by its offset, such as +02:00.
func Zone(name string) (*time.Location, error) {
	for _, layout := range [...]string{"-07:00", "-0700", "-07"} {
		if at, err := time.Parse(layout, name); err == nil {
			_, offset := at.Zone()
			return time.FixedZone(name, offset), nil
		}
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		return nil, fmt.Errorf("%q is no time zone: give a name such as Europe/Berlin or UTC, "+
			"or an offset such as +02:00", name)
	}
	return zone, nil
}
