package cli

import (
	"context"
	"log/slog"

	"github.com/spf13/cobra"

	"saltlink/backend/link"
	"saltlink/backend/serve"
)

func (a *app) serveCommand() *cobra.Command {
	flags := new(serveFlags)
	command := &cobra.Command{
		Use:   "serve",
		Short: "Run unattended: keep the history, serve metrics and, if asked, heal dead links",
		Long: "Watch this host's minions until stopped, and keep their history. It only looks, and opens no port, " +
			"unless a flag says otherwise.\nWith --guard it also reconnects, fails over and fails back where Salt " +
			"would stay deaf. It never restarts or edits anything.\nThe log goes to standard error as key=value " +
			"lines or, with --json, to standard output as JSON lines.",
		Example: "  saltlink serve --listen 9845\n  saltlink serve --guard --dry-run",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.serve(cmd.Context(), cmd, flags, a.streamLog())
		},
	}
	flags.add(command)
	command.AddCommand(a.serviceCommands(flags)...)
	return command
}

func (a *app) serve(ctx context.Context, cmd *cobra.Command, flags *serveFlags, log *slog.Logger) error {
	if err := flags.check(a, cmd); err != nil {
		return err
	}
	flags.Host = a.localOptions()
	flags.Host.Pace = flags.pace
	return serve.Run(ctx, flags.Options, log)
}

func (a *app) streamLog() *slog.Logger {
	if a.json {
		return slog.New(slog.NewJSONHandler(a.stdout, nil)).With("schema", link.Schema)
	}
	return slog.New(slog.NewTextHandler(a.stderr, nil))
}
