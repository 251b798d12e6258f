package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"saltlink/backend/fleet"
	"saltlink/backend/link"
	"saltlink/backend/printout"
)

func (a *app) checkCommand() *cobra.Command {
	depth, format := link.Quick, ""
	command := &cobra.Command{
		Use:   "check",
		Short: "Check which master the minion is on, and whether jobs come back",
		Long: "Check each minion once. The exit code is that of a monitoring plugin: 0 ok, 1 warning, 2 critical, " +
			"3 unknown.\nA check changes nothing and writes nothing.\n" +
			"For several minions it begins with the findings by cause, the settings that differ, " +
			"and the minions that would not survive the loss of each master.\n" +
			"To silence advice, list its code in the minion's config: `saltlink_ignore: [keepalive-default]`.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			switch {
			case format != "" && !slices.Contains(formats, format):
				return usagef("--format: %q is not text, json or csv", format)
			case a.json && format != "" && format != "json":
				return usagef("--json cannot go with --format %s", format)
			}
			a.json, a.csv = a.json || format == "json", format == "csv"
			return a.withMinions(cmd.Context(), func(minions []link.Minion) error {
				return a.check(cmd.Context(), minions, depth)
			})
		},
	}
	addDeepFlag(command, &depth)
	command.Flags().StringVar(&format, "format", "",
		"write in this `FORMAT`: text, json, or csv with a row for each minion")
	_ = command.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(formats,
		cobra.ShellCompDirectiveNoFileComp))
	return command
}

var formats = []string{"text", "json", "csv"}

func addDeepFlag(command *cobra.Command, depth *link.Depth) {
	deep := command.Flags().Bool("deep", false, "also test authentication with each master, which sees an auth event")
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
	switch {
	case a.json:
		document := struct {
			Schema  int             `json:"schema"`
			Audit   *fleet.Audit    `json:"audit,omitempty"`
			Minions []link.Snapshot `json:"minions"`
		}{Schema: link.Schema, Minions: snapshots}
		if len(snapshots) > 1 {
			document.Audit = new(fleet.AuditOf(snapshots))
		}
		_ = a.printJSON(document)
	case a.csv:
		printout.CSV(a.stdout, snapshots)
	default:
		printout.Check(a.stdout, snapshots)
	}
	return a.exitAsCheck(ctx, printout.Worst(snapshots).Status)
}
