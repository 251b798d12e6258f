package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"saltlink/backend/diagnose"
	"saltlink/backend/link"
	"saltlink/probes/config"
)

func (a *app) configCommand() *cobra.Command {
	var all bool
	command := &cobra.Command{
		Use:   "config",
		Short: "Show the link options in effect, and where each is set",
		Long:  "Read the config as Salt's loader does, and send nothing. It exits 2 when the daemon would refuse to start, or the config cannot be read.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.withMinions(cmd.Context(), func(minions []link.Minion) error {
				return a.printConfigs(each(minions, func(minion link.Minion) configDocument { return readConfig(cmd.Context(), minion) }), all)
			})
		},
	}
	command.Flags().BoolVar(&all, "all", false, "show the defaults too")
	return command
}

// configDocument is one minion's config.
type configDocument struct {
	Host     string                  `json:"host"`
	Dir      string                  `json:"config_dir"`
	Options  map[string]config.Value `json:"options"`
	Sources  map[string]string       `json:"sources"`
	Unknown  []string                `json:"unknown"`
	Findings []link.Finding          `json:"findings"`
	// Error is why the daemon would refuse to start, and Unread why saltlink cannot tell.
	Error  *config.Problem `json:"error,omitempty"`
	Unread string          `json:"unread,omitempty"`

	snapshot link.Snapshot
}

func readConfig(ctx context.Context, minion link.Minion) configDocument {
	seen, err := minion.Observe(ctx, link.Passive)
	if err != nil {
		seen.Host, seen.Unreachable = minion.Check(ctx, link.Passive).Host, err.Error()
	}
	s := diagnose.Diagnose(seen)
	d := configDocument{
		Host: s.Host, Dir: s.ConfigDir, Options: map[string]config.Value{}, Sources: map[string]string{}, Unknown: link.List(seen.Config.Unknown),
		Findings: link.List(diagnose.OfConfig(s.Findings)), Error: seen.Config.Problem, snapshot: s,
	}
	for _, option := range s.Options {
		if d.Options[option.Name] = seen.Config.Values[option.Name]; slices.Contains(d.Unknown, option.Name) {
			d.Options[option.Name] = config.Value{}
		}
		if option.Source != "" {
			d.Sources[option.Name] = option.Source
		}
	}
	switch {
	case seen.Unreachable != "":
		d.Unread = s.Summary
	case seen.Config.Denied:
		d.Unread = "This user may not read all of the config in " + d.Dir + ": " + link.AnswerOf(seen.OS == "windows").Word("run as Administrator.", "run with sudo.", "")
	case seen.Config.Limit != nil:
		d.Unread = seen.Config.Limit.Error()
	case !seen.Config.Found && d.Error == nil:
		d.Unread = "There is no minion config in " + d.Dir + ". Name its directory with -c."
	}
	return d
}

func (a *app) printConfigs(documents []configDocument, all bool) error {
	var err error
	for i, d := range documents {
		if !a.json && len(d.Options) > 0 {
			if i > 0 {
				fmt.Fprintln(a.stdout)
			}
			writeConfig(a.stdout, d, all)
		}
		if d.Unread != "" && len(documents) > 1 {
			a.warn("%s: %s", nameOf(d.Host, d.snapshot.ID), d.Unread)
		} else if d.Unread != "" {
			a.warn("%s", d.Unread)
		}
		if d.Error != nil || d.Unread != "" {
			err = exit(exitTrouble)
		}
	}
	if !a.json {
		return err
	}
	document := struct {
		Schema int `json:"schema"`
		configDocument
		Minions []configDocument `json:"minions,omitempty"`
	}{Schema: link.Schema, configDocument: documents[0]}
	if len(documents) > 1 {
		document.Minions = documents
	}
	return cmp.Or(err, a.printJSON(document))
}

func writeConfig(out io.Writer, d configDocument, all bool) {
	fmt.Fprintf(out, "%s\n\n", heading(d.snapshot))
	telling := []string{"id", "master", "master_type", "transport", "master_alive_interval", "master_failback", "master_tries"}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "  OPTION\tSET IN\tVALUE")
	for _, name := range config.Options() {
		index := slices.IndexFunc(d.snapshot.Options, func(option link.Option) bool { return option.Name == name })
		if index >= 0 && (all || d.Sources[name] != "" || slices.Contains(telling, name)) {
			fmt.Fprintf(table, "  %s\t%s\t%s\n", name, cmp.Or(d.Sources[name], "default"), d.snapshot.Options[index].Value)
		}
	}
	_ = table.Flush()
	writeFindings(out, d.Findings)
}
