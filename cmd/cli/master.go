package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"saltlink/backend/link"
	"saltlink/backend/masterview"
	"saltlink/backend/words"
	"saltlink/tui"
)

func (a *app) masterCommand() *cobra.Command {
	var ping bool
	var listen time.Duration
	command := &cobra.Command{
		Use:   "master",
		Short: "The view from a master: who is connected, who flaps, pending keys and dead sockets",
		Long: "Show the master on this host from its own sockets, keys and event bus; " +
			"-c is the master's config directory.\nOn a terminal the view is live. " +
			"With --for, --json or other output it listens for a while and prints once.\n" +
			"It sends nothing unless it is asked to ping.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if listen < 0 {
				return usagef("--for cannot be negative")
			}
			return a.withMaster(cmd, func(ctx context.Context, m *masterview.Master) error {
				if a.drawsConsole() && !cmd.Flags().Changed("for") {
					return a.console(ctx, tui.Options{Master: &tui.Master{Look: m.Look, Ping: m.Ping, PingFirst: ping}})
				}
				return a.printMaster(ctx, m, ping, listen)
			})
		},
	}
	command.Flags().BoolVar(&ping, "ping", false,
		"publish test.ping to every minion, which settles who is connected and shows up dead sockets")
	command.Flags().DurationVar(&listen, "for", 10*time.Second, "the `TIME` to count start events for")
	command.AddCommand(a.dropCommand(), a.drainCommand())
	return command
}

func (a *app) withMaster(cmd *cobra.Command, run func(context.Context, *masterview.Master) error) error {
	if a.namesOtherHosts() {
		return usagef("`%s` works on the master that it runs on, and takes no -H, --hosts or --via-salt",
			cmd.CommandPath())
	}
	m, err := masterview.Open(cmd.Context(), masterview.Options{ConfigDir: a.configDir, Salt: a.via.Salt})
	if err != nil {
		return err
	}
	defer m.Close()
	return run(cmd.Context(), m)
}

// printMaster prints what it has seen so far when it is interrupted.
func (a *app) printMaster(ctx context.Context, m *masterview.Master, ping bool, listen time.Duration) error {
	if m.Look(ctx).Running != link.No {
		if err := m.Listen(ctx, listen, ping); err != nil {
			return fmt.Errorf("the ping: %w", err)
		}
	}
	view := m.Look(context.WithoutCancel(ctx))
	if a.json {
		return a.printJSON(struct {
			Schema int `json:"schema"`
			masterview.View
		}{link.Schema, view})
	}
	fmt.Fprint(a.stdout, words.MasterView(view))
	return nil
}
