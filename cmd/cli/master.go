package cli

import (
	"context"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"saltlink/backend/link"
	"saltlink/backend/masterview"
	"saltlink/cmd/keeper"
	"saltlink/tui/master"
)

func (a *app) masterCommands() []*cobra.Command {
	var ping bool
	var listen time.Duration
	command := &cobra.Command{
		Use:   "master",
		Short: "The view from a master: who is connected, who flaps, pending keys and dead sockets",
		Long: "Show the master on this host from its own sockets, keys and event bus; -c is the master's config directory.\n" +
			"On a terminal the view is live. With --for, --json or other output it listens for a while and prints once.\n" +
			"It sends nothing unless it is asked to ping.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if listen < 0 {
				return usagef("--for cannot be negative")
			}
			return a.withMaster(cmd, func(ctx context.Context, m *masterview.Master) error {
				if a.drawsConsole() && !cmd.Flags().Changed("for") {
					return a.watchMaster(ctx, m, ping)
				}
				return a.printMaster(ctx, m, ping, listen)
			})
		},
	}
	command.Flags().BoolVar(&ping, "ping", false, "publish test.ping to every minion, which settles who is connected and shows up dead sockets")
	command.Flags().DurationVar(&listen, "for", 10*time.Second, "the `TIME` to count start events for")
	command.AddCommand(a.dropCommand(), a.drainCommand())
	return []*cobra.Command{command, a.saltJobCommand()}
}

// withMaster runs a command on this host's master, and on no other.
func (a *app) withMaster(cmd *cobra.Command, run func(context.Context, *masterview.Master) error) error {
	if a.remote.given() || a.via.given() {
		return usagef("`%s` works on the master that it runs on, and takes no -H, --hosts or --via-salt", cmd.CommandPath())
	}
	m, err := masterview.Open(cmd.Context(), masterview.Options{ConfigDir: a.configDir, Salt: a.via.salt})
	if err != nil {
		return err
	}
	defer m.Close()
	return run(cmd.Context(), m)
}

func (a *app) watchMaster(ctx context.Context, m *masterview.Master, ping bool) error {
	looks, err := a.look.themes()
	if err != nil {
		return err
	}
	defer keeper.Start()()
	return master.Run(ctx, master.Options{Look: m.Look, Ping: m.Ping, PingFirst: ping, Themes: looks})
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
	return writeMaster(a.stdout, view)
}

func writeMaster(out io.Writer, view masterview.View) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, view.Summary())
	if len(view.Minions) > 0 && view.Running != link.No {
		fmt.Fprint(table, "\n  MINION\tLINK\tADDRESS\tHEARD\tSTARTS/MIN\tEVIDENCE\n")
		for _, m := range view.Minions {
			state, _ := m.State()
			fmt.Fprintf(table, "  %s\t%s\t%s\t%s\t%s\t%s\n", m.ID, state, m.Place(), m.Heard, m.Rate(), m.Why)
		}
	}
	section := func(title string, lines []string) {
		if len(lines) > 0 {
			fmt.Fprintf(table, "\n%s\n  %s\n", title, strings.Join(lines, "\n  "))
		}
	}
	var dead []string
	for _, socket := range view.Dead {
		dead = append(dead, socket.String())
	}
	section("Sockets that no longer answer (`saltlink master drop` ends them):", dead)
	section("Pending keys:", view.Pending)
	section("Denied keys (another key is on file for the id):", view.Denied)
	section("Rejected keys:", view.Rejected)
	section("Notes:", view.Notes)
	return table.Flush()
}
