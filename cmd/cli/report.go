package cli

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"saltlink/backend/link"
	"saltlink/backend/report"
	"saltlink/tui"
)

func (a *app) reportCommand() *cobra.Command {
	var flags queryFlags
	var path string
	options := report.Options{Version: Version}
	command := &cobra.Command{
		Use:   "report",
		Short: "Save the verdict, the evidence and the timeline as one archive for a ticket",
		Long: "Write a zip archive with a Markdown summary and the observation as JSON, and print its path.\n" +
			"It holds no pillar, job data or key. `saltlink open` shows it in the console on any machine.",
		Example: "  saltlink report --mask -o incident.zip\n  saltlink report -H web01 -H web02 --since 6h",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := flags.read(); err != nil {
				return err
			}
			options.Query = flags.Query
			if path == "-" && (a.json || isTerminal(a.stdout)) {
				return usagef("-o - writes a zip archive on standard output: redirect it, and leave out --json")
			}
			return a.withMinions(cmd.Context(), func(minions []link.Minion) error {
				return a.report(cmd.Context(), path, minions, options)
			})
		},
	}
	flags.add(command)
	command.Flags().StringVarP(&path, "output", "o", "",
		"the `FILE` or directory to write to; - is standard output (default: a new file here)")
	command.Flags().BoolVar(&options.Mask, "mask", false,
		"replace names and addresses, each with the same stand-in everywhere")
	addDeepFlag(command, &options.Depth)
	return command
}

func (a *app) report(ctx context.Context, path string, minions []link.Minion, options report.Options) error {
	ctx, done := a.showProgress(ctx)
	if path == "-" {
		defer done()
		return report.Write(ctx, a.stdout, minions, options)
	}
	path, err := report.Save(ctx, path, minions, options)
	done()
	switch {
	case err != nil:
		return err
	case a.json:
		return a.printJSON(struct {
			Schema int    `json:"schema"`
			Path   string `json:"path"`
		}{link.Schema, link.Clean(path)})
	default:
		fmt.Fprintln(a.stdout, link.Clean(path))
		return nil
	}
}

func (a *app) openCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "open FILE",
		Short: "Open a saved report in the console, read-only",
		Long: "Show a report as the console would have shown the minion then. " +
			"It needs no Salt, and refuses every action.\nWhen the output is not a terminal, " +
			"it prints what check would have printed, with check's exit code.",
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if a.namesOtherHosts() {
				return usagef("open reads a file on this machine, and cannot go with remote hosts")
			}
			hosts, err := report.Open(args[0])
			if err != nil {
				return err
			}
			return a.console(cmd.Context(),
				tui.Options{Hosts: hosts, Label: link.Clean(filepath.Base(args[0])), Recorded: true})
		},
	}
}
