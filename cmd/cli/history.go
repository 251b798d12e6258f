package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"saltlink/backend/link"
	"saltlink/backend/printout"
	"saltlink/backend/words"
)

func (a *app) historyCommand() *cobra.Command {
	var flags queryFlags
	var files savedFiles
	var sources bool
	command := &cobra.Command{
		Use:   "history",
		Short: "Show when minions moved, from where to where, and why",
		Long: "Show the timeline that the minion's log and saltlink's own record give, oldest first.\n" +
			"Several minions, logs and reports make one timeline, with the source on each line.\n" +
			"With --log it names the faults in those files and needs no Salt; add -c where the minion's config is " +
			"at hand.",
		Example: "  saltlink history --since 2h\n  saltlink history --log minion* --tz America/Chicago\n" +
			"  journalctl -u salt-minion | saltlink history --log -\n" +
			"  saltlink history --log web01=a/minion --log web02=b/minion --master-log master",
		RunE: func(cmd *cobra.Command, more []string) error {
			if err := errors.Join(files.add(more), flags.read()); err != nil {
				return err
			}
			if len(files.logs) > 0 && a.namesOtherHosts() {
				return usagef("--log reads files on this machine, and cannot go with remote hosts")
			}
			timelines, err := a.timelines(cmd.Context(), files, flags.Query)
			if err != nil {
				return err
			}
			return a.printTimelines(timelines, flags.location, sources)
		},
	}
	flags.add(command)
	command.Flags().StringArrayVar(&files.logs, "log", nil,
		"a log `FILE` to read; repeatable for its parts, NAME=FILE for another minion's, and - is standard input")
	command.Flags().StringArrayVar(&files.masterLogs, "master-log", nil, "a master's log `FILE`; repeatable")
	command.Flags().StringArrayVar(&files.reports, "report", nil, "a `FILE` that saltlink report saved; repeatable")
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
		if t.Err != nil || t.Incomplete {
			err = exit(exitTrouble)
		}
	}
	return err
}

func (a *app) timelines(ctx context.Context, files savedFiles, query link.Query) (all []printout.Timeline, err error) {
	ctx, done := a.showProgress(ctx)
	defer done()
	saved, err := unlessEnded(ctx, func() ([]printout.Timeline, error) { return a.readSaved(ctx, files, query) })
	if err == nil && (len(saved) == 0 || a.namesOtherHosts()) {
		err = a.withMinions(ctx, func(minions []link.Minion) error {
			all = timelinesOf(ctx, minions, query, len(minions)+len(saved) > 1)
			return nil
		})
	}
	if ctx.Err() != nil {
		return nil, errors.New("interrupted")
	}
	if all = append(all, saved...); len(all) == 1 && err == nil {
		all[0].Source, err = "", all[0].Err
	}
	return all, err
}

func timelinesOf(ctx context.Context, minions []link.Minion, query link.Query, named bool) []printout.Timeline {
	return each(minions, func(minion link.Minion) (t printout.Timeline) {
		if t.History, t.Err = minion.History(ctx, query); named {
			snapshot := minion.Check(ctx, link.Passive)
			t.Host, t.ID, t.Source = snapshot.Host, snapshot.ID, words.Minion(snapshot.Host, snapshot.ID)
		}
		return t
	})
}
