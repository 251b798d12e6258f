package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"saltlink/backend/history"
	"saltlink/backend/link"
	"saltlink/backend/printout"
	"saltlink/backend/words"
	"saltlink/probes/config"
	"saltlink/probes/saltlog"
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

func (a *app) historyCommand() *cobra.Command {
	var flags queryFlags
	var logs []string
	var sources bool
	command := &cobra.Command{
		Use:   "history",
		Short: "Show when the minion moved, from where to where, and why",
		Long: "Show the timeline that the minion's log and saltlink's own record give, oldest first.\n" +
			"With --log it reads just those files and needs no Salt; add -c where the minion's config is at hand.",
		Example: "  saltlink history --since 2h\n  saltlink history --log minion* --tz America/Chicago\n" +
			"  journalctl -u salt-minion | saltlink history --log -",
		RunE: func(cmd *cobra.Command, more []string) error {
			if len(more) > 0 && len(logs) == 0 {
				return usagef("to read %s, put --log before it", more[0])
			}
			logs = append(logs, more...) // what the shell makes of --log minion*
			if err := flags.read(); err != nil {
				return err
			}
			if len(logs) > 0 && a.namesOtherHosts() {
				return usagef("--log reads files on this machine, and cannot go with remote hosts")
			}
			timelines, err := a.timelines(cmd.Context(), logs, flags.Query)
			if err != nil {
				return err
			}
			return a.printTimelines(timelines, flags.location, sources)
		},
	}
	flags.add(command)
	command.Flags().StringArrayVar(&logs, "log", nil, "read just this log `FILE`; repeatable, and - is standard input")
	command.Flags().BoolVar(&sources, "sources", false,
		"show every event on its own line, with the lines that it came from")
	return command
}

func (a *app) printTimelines(timelines []printout.Timeline, zone *time.Location, sources bool) (err error) {
	if a.json {
		printout.TimelinesJSON(a.stdout, timelines)
	} else {
		printout.Timelines(a.stdout, timelines, zone, sources)
	}
	for _, t := range timelines {
		for _, problem := range t.Problems() {
			if t.Host != "" {
				problem = words.Minion(t.Host, t.ID) + ": " + problem
			}
			a.warn("%s", problem)
		}
		if t.Err != nil {
			err = exit(exitTrouble)
		}
	}
	return err
}

func (a *app) timelines(ctx context.Context, logs []string, query link.Query) (all []printout.Timeline, err error) {
	ctx, done := a.showProgress(ctx)
	defer done()
	if len(logs) > 0 {
		past, err := unlessEnded(ctx, func() (link.History, error) { return a.readLogs(ctx, logs, query) })
		all = []printout.Timeline{{History: past, Err: err}}
	} else {
		err = a.withMinions(ctx, func(minions []link.Minion) error {
			all = each(minions, func(minion link.Minion) (t printout.Timeline) {
				if t.History, t.Err = minion.History(ctx, query); len(minions) > 1 {
					snapshot := minion.Check(ctx, link.Passive)
					t.Host, t.ID = snapshot.Host, snapshot.ID
				}
				return t
			})
			return nil
		})
	}
	if ctx.Err() != nil {
		return nil, errors.New("interrupted")
	}
	if len(all) == 1 && err == nil {
		err = all[0].Err
	}
	return all, err
}

func (a *app) readLogs(ctx context.Context, paths []string, query link.Query) (link.History, error) {
	var c config.Config
	if a.configDir != "" {
		if c = config.Load(a.configDir, config.Installation{}); c.Problem != nil {
			return link.History{}, c.Problem
		} else if !c.Found {
			return link.History{}, fmt.Errorf("%s holds no minion config", a.configDir)
		}
	}
	var inputs []saltlog.Input
	for i, path := range paths {
		if slices.Contains(paths[:i], path) {
			continue
		}
		file, name := a.stdin, "standard input"
		if path != "-" {
			var err error
			if file, err = saltlog.Open(path); err != nil {
				return link.History{}, err
			}
			defer file.Close()
			name = path
		}
		inputs = append(inputs, saltlog.InputOf(name, file))
	}
	return history.ReadLogs(ctx, inputs, c, query)
}
