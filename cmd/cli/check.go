package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"saltlink/backend/link"
)

func (a *app) checkCommand() *cobra.Command {
	var deep bool
	command := &cobra.Command{
		Use:   "check",
		Short: "Look once: which master, whether the link works, and what is wrong",
		Long: "Look once at each minion. The exit code is that of a monitoring plugin: 0 ok, 1 warning, 2 critical, 3 unknown.\n" +
			"A check changes nothing and writes nothing.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if deep {
				return a.check(cmd.Context(), link.Deep)
			}
			return a.check(cmd.Context(), link.Quick)
		},
	}
	command.Flags().BoolVar(&deep, "deep", false, "also rehearse the sign-in at each master, which sees an auth event")
	return command
}

func (a *app) check(ctx context.Context, depth link.Depth) error {
	return a.withMinions(ctx, func(minions []link.Minion) error {
		return a.printCheck(ctx, each(minions, func(minion link.Minion) link.Snapshot { return minion.Check(ctx, depth) }))
	})
}

// printCheck writes the snapshots, and returns the exit code of the worst.
func (a *app) printCheck(ctx context.Context, snapshots []link.Snapshot) error {
	codes := []link.Status{link.StatusOK, link.StatusWarning, link.StatusCritical, link.StatusUnknown}
	if ctx.Err() != nil {
		a.warn("interrupted")
		return exit(slices.Index(codes, link.StatusUnknown))
	}
	if a.json {
		// The exit code is the verdict, whether or not anyone reads the text.
		_ = a.printJSON(struct {
			Schema  int             `json:"schema"`
			Minions []link.Snapshot `json:"minions"`
		}{link.Schema, snapshots})
	} else {
		writeCheck(a.stdout, snapshots)
	}
	return exit(slices.Index(codes, worst(snapshots).Status))
}

func worst(snapshots []link.Snapshot) link.Snapshot {
	return slices.MaxFunc(snapshots, func(a, b link.Snapshot) int { return a.Status.Rank() - b.Status.Rank() })
}
