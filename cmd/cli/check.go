package cli

import (
	"context"

	"github.com/spf13/cobra"

	"saltlink/backend/link"
	"saltlink/backend/printout"
)

func (a *app) checkCommand() *cobra.Command {
	depth := link.Quick
	command := &cobra.Command{
		Use:   "check",
		Short: "Look once: which master, whether the link works, and what is wrong",
		Long: "Look once at each minion. The exit code is that of a monitoring plugin: 0 ok, 1 warning, 2 critical, " +
			"3 unknown.\nA check changes nothing and writes nothing.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.withMinions(cmd.Context(), func(minions []link.Minion) error {
				return a.check(cmd.Context(), minions, depth)
			})
		},
	}
	addDeepFlag(command, &depth)
	return command
}

func addDeepFlag(command *cobra.Command, depth *link.Depth) {
	deep := command.Flags().Bool("deep", false, "also rehearse the sign-in at each master, which sees an auth event")
	command.PreRun = func(*cobra.Command, []string) {
		if *deep {
			*depth = link.Deep
		}
	}
}

func (a *app) check(ctx context.Context, minions []link.Minion, depth link.Depth) error {
	snapshots := each(minions, func(minion link.Minion) link.Snapshot { return minion.Check(ctx, depth) })
	if ctx.Err() != nil {
		a.warn("interrupted")
		return exit(exitUnknown)
	}
	if a.json {
		_ = a.printJSON(struct {
			Schema  int             `json:"schema"`
			Minions []link.Snapshot `json:"minions"`
		}{link.Schema, snapshots})
	} else {
		printout.Check(a.stdout, snapshots)
	}
	return a.exitAsCheck(ctx, printout.Worst(snapshots).Status)
}
