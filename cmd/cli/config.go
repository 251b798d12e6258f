package cli

import (
	"context"

	"github.com/spf13/cobra"

	"saltlink/backend/diagnose"
	"saltlink/backend/link"
	"saltlink/backend/printout"
)

func (a *app) configCommand() *cobra.Command {
	var all bool
	command := &cobra.Command{
		Use:   "config",
		Short: "Show the connection options in effect, and where each is set",
		Long: "Read the config as Salt's loader does, and send nothing. It exits 2 when the daemon would refuse to " +
			"start, or the config cannot be read.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.withMinions(cmd.Context(), func(minions []link.Minion) error {
				read := func(minion link.Minion) printout.Config { return readConfig(cmd.Context(), minion) }
				return a.printConfigs(each(minions, read), all)
			})
		},
	}
	command.Flags().BoolVar(&all, "all", false, "show the defaults too")
	return command
}

func readConfig(ctx context.Context, minion link.Minion) printout.Config {
	seen, err := minion.Observe(ctx, link.Passive)
	if err != nil {
		seen.Host, seen.Unreachable = minion.Check(ctx, link.Passive).Host, err.Error()
	}
	return printout.ConfigOf(seen, diagnose.Diagnose(seen))
}

func (a *app) printConfigs(configs []printout.Config, all bool) (err error) {
	several := len(configs) > 1
	if a.json {
		document := struct {
			Schema int `json:"schema"`
			printout.Config
			Minions []printout.Config `json:"minions,omitempty"`
		}{Schema: link.Schema, Config: configs[0]}
		if several {
			document.Minions = configs
		}
		err = a.printJSON(document)
	} else {
		printout.Configs(a.stdout, configs, all)
	}
	for _, c := range configs {
		if c.Unread != "" && several {
			a.warn("%s: %s", c.Minion(), c.Unread)
		} else if c.Unread != "" {
			a.warn("%s", c.Unread)
		}
		if c.Error != nil || c.Unread != "" {
			err = exit(exitTrouble)
		}
	}
	return err
}
