package cli

import (
	"context"
	"fmt"
	"log/slog"
	"sync"

	"github.com/spf13/cobra"

	"saltlink/backend/guard"
	"saltlink/backend/link"
	"saltlink/backend/local"
	"saltlink/backend/metrics"
	"saltlink/backend/store"
)

func (a *app) serveCommands() []*cobra.Command {
	flags := newServeFlags()
	command := &cobra.Command{
		Use:   "serve",
		Short: "Run unattended: keep the history, serve metrics and, if asked, heal dead links",
		Long: "Watch this host's minions until stopped, and keep their history. It only looks, and opens no port, unless a flag says otherwise.\n" +
			"With --guard it also reconnects, fails over and fails back where Salt would stay deaf. It never restarts or edits anything.\n" +
			"The log goes to standard error as key=value lines or, with --json, to standard output as JSON lines.",
		Example: "  saltlink serve --listen 9845\n  saltlink serve --guard --dry-run",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := flags.check(a, cmd); err != nil {
				return err
			}
			return a.serve(cmd.Context(), flags, a.streamLog())
		},
	}
	flags.add(command)
	command.AddCommand(a.serviceCommands(flags)...)
	return []*cobra.Command{command}
}

func (a *app) serve(ctx context.Context, flags *serveFlags, log *slog.Logger) error {
	options := a.localOptions()
	options.Pace, options.ReadOnly = flags.pace, !flags.guarding
	if options.StateDir == "" {
		options.StateDir = store.DefaultDir()
	}
	if err := store.Prepare(options.StateDir); err != nil {
		return fmt.Errorf("the history cannot be kept: %w", err)
	}
	figures := metrics.New(Version)
	stopOutlets, err := openOutlets(flags, figures, log)
	if err != nil {
		return err
	}
	host := local.Open(options)
	minions := host.Minions(ctx)
	log.Info("started", "version", Version, "minions", len(minions), "state_dir", options.StateDir, "guard", flags.guarding)

	var work sync.WaitGroup
	for _, minion := range minions {
		counts, updates := figures.Add(), minion.Watch(ctx)
		work.Go(func() { record(updates, counts, log) })
		if flags.guarding {
			work.Go(func() { guard.Run(ctx, minion, flags.guardSettings(), log, counts) })
		}
	}
	work.Wait()
	err = host.Close()
	stopOutlets()
	log.Info("stopped")
	return err
}

func record(updates <-chan link.Update, counts *metrics.Minion, log *slog.Logger) {
	story := narrator{log: log}
	for update := range updates {
		counts.Update(update)
		story.tell(update)
	}
}
