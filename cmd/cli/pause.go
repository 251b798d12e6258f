package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"saltlink/backend/link"
	"saltlink/backend/serve"
)

func (a *app) pauseCommands() []*cobra.Command {
	pause := &cobra.Command{
		Use: "pause [TIME]", Short: "Stop the guard's actions on this host, for maintenance",
		Long: "The guard takes no action for TIME, or until `saltlink serve resume`. It goes on watching. " +
			"The pause is kept in the state directory, so it outlasts a restart of the service or the host.",
		Example: "  saltlink serve pause 2h", Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			var span time.Duration
			if len(args) > 0 {
				if span, err = parseSpan("pause", args[0]); err != nil {
					return err
				}
			}
			return a.changePause(cmd, func(stateDir string) (string, error) { return serve.Pause(stateDir, span) })
		},
	}
	resume := &cobra.Command{
		Use: "resume", Short: "End the guard's pause", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.changePause(cmd, serve.Resume) },
	}
	return []*cobra.Command{pause, resume}
}

func (a *app) changePause(cmd *cobra.Command, change func(stateDir string) (string, error)) error {
	switch {
	case a.namesOtherHosts():
		return usagef("`%s` works on the host that it runs on: run it there", cmd.CommandPath())
	case a.readOnly:
		return usagef("--read-only forbids `%s`", cmd.CommandPath())
	}
	message, err := change(a.localOptions().StateDir)
	if err != nil {
		return err
	}
	if a.json {
		return a.printJSON(struct {
			Schema  int    `json:"schema"`
			Message string `json:"message"`
		}{link.Schema, message})
	}
	fmt.Fprintln(a.stdout, message)
	return nil
}
