package cli

import (
	"time"

	"github.com/spf13/cobra"

	"saltlink/backend/history"
	"saltlink/backend/link"
)

type queryFlags struct {
	link.Query
	since, until string
	location     *time.Location // in which times are given and shown
}

func (q *queryFlags) add(command *cobra.Command) {
	command.Flags().StringVar(&q.since, "since", "",
		"leave out what came before `TIME`: a date, a time, both, or how long ago (2h, 7d)")
	command.Flags().StringVar(&q.until, "until", "", "leave out what came after `TIME`")
	command.Flags().StringVar(&q.Zone, "tz", "",
		"the time `ZONE` in which the log was written, such as Europe/Berlin or +02:00 (default: the host's)")
}

func (q *queryFlags) read() (err error) {
	q.location = time.Local
	if q.Zone != "" {
		if q.location, err = history.Zone(q.Zone); err != nil {
			return usagef("--tz: %w", err)
		}
	}
	now := time.Now().In(q.location)
	if q.since != "" {
		if q.Since, err = history.Moment(q.since, now); err != nil {
			return usagef("--since: %w", err)
		}
	}
	if q.until != "" {
		if q.Until, err = history.Moment(q.until, now); err != nil {
			return usagef("--until: %w", err)
		}
		if q.Until.Before(q.Since) {
			return usagef("--until is earlier than --since")
		}
	}
	return nil
}
