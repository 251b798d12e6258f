package cli

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"time"

	"github.com/spf13/cobra"

	"saltlink/backend/fleet"
	"saltlink/backend/link"
	"saltlink/backend/masterview"
	"saltlink/backend/printout"
	"saltlink/backend/triage"
	"saltlink/backend/words"
	"saltlink/tui"
)

func (a *app) masterCommand() *cobra.Command {
	var ping bool
	var listen time.Duration
	command := &cobra.Command{
		Use:   "master",
		Short: "Show a master's minions: which are connected, which flap, and which keys wait",
		Long: "Show the master on this host, or those that -H names as one table; -c is its config directory.\n" +
			"On a terminal the view is live, and leads to each missing minion's own screen, over ssh. " +
			"With --for, --json or other output it listens for a while and prints once.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if listen < 0 {
				return usagef("--for cannot be negative")
			}
			return a.withSite(cmd.Context(), func(site *triage.Site) error {
				if a.drawsConsole() && !cmd.Flags().Changed("for") {
					screen := masterScreen(site)
					screen.PingFirst = ping
					return a.console(cmd.Context(), tui.Options{Master: screen})
				}
				return a.printMaster(cmd.Context(), site.Masters, ping, listen)
			})
		},
	}
	command.Flags().BoolVar(&ping, "ping", false,
		"publish test.ping to every minion, which shows who is connected and which sockets are dead")
	command.Flags().DurationVar(&listen, "for", 10*time.Second, "the `TIME` to count start events for")
	a.reach.add(command)
	command.AddCommand(a.masterCheckCommand(), a.triageCommand(), a.dropCommand(), a.drainCommand(), a.undrainCommand())
	return command
}

func (a *app) withMaster(cmd *cobra.Command, run func(context.Context, *masterview.Master) error) error {
	if a.namesOtherHosts() {
		return usagef("`%s` works on the master that it runs on, and takes no -H, --hosts or --via-salt",
			cmd.CommandPath())
	}
	m, err := masterview.Open(cmd.Context(), a.masterOptions())
	if err != nil {
		return err
	}
	defer m.Close()
	return run(cmd.Context(), m)
}

// printMaster prints what it has seen so far when it is interrupted.
func (a *app) printMaster(ctx context.Context, masters masterview.Source, ping bool, listen time.Duration) error {
	view, err := masterview.Listen(ctx, masters, listen, ping)
	if err != nil {
		return err
	}
	if a.json {
		return a.printJSON(struct {
			Schema int `json:"schema"`
			masterview.View
		}{link.Schema, view})
	}
	fmt.Fprint(a.stdout, printout.MasterView(view))
	return nil
}

func (a *app) refuseAsReadOnly(action link.Action) error {
	plan := link.Plan{Request: link.Request{Action: action}, Host: link.LocalHost}
	return a.printResults([]link.Result{plan.Result(link.Refused, link.ReadOnlyRefusal().String())}, nil)
}

func (a *app) dropCommand() *cobra.Command {
	const leastSilence = 3 * time.Second
	var silence time.Duration
	command := &cobra.Command{
		Use:   "drop [ADDRESS...]",
		Short: "End the master's sockets to addresses that no longer answer (Linux)",
		Long: "Ping every minion, watch which sockets fail to deliver that, and end them, so that the master stops " +
			"sending to old addresses.\nA socket over which anything has come since the ping is never " +
			"dropped." + actionExits,
		RunE: func(cmd *cobra.Command, args []string) error {
			if silence < leastSilence {
				return usagef("--silence must be at least %v", leastSilence)
			}
			only, err := parseAddresses(args)
			if err = cmp.Or(err, a.answers.readRisks("the one risk of a drop is", masterview.RiskCutOff)); err != nil {
				return err
			}
			return a.withMaster(cmd, func(ctx context.Context, m *masterview.Master) error {
				return a.drop(ctx, m, only, silence)
			})
		},
	}
	a.answers.addAnswers(command.Flags(), "ping and show the plan, and drop nothing",
		"accept the named `RISK`: "+string(masterview.RiskCutOff))
	command.Flags().DurationVar(&silence, "silence", masterview.DefaultSilence,
		"the `TIME` for which a socket must be seen to go unanswered")
	return command
}

func parseAddresses(texts []string) (addresses []netip.Addr, _ error) {
	for _, text := range texts {
		address, err := netip.ParseAddr(text)
		if err != nil {
			return nil, usagef("%q is not an IP address", text)
		}
		addresses = append(addresses, address.Unmap().WithZone(""))
	}
	return addresses, nil
}

func (a *app) drop(ctx context.Context, master *masterview.Master, only []netip.Addr, silence time.Duration) error {
	if a.readOnly {
		return a.refuseAsReadOnly(masterview.Drop)
	}
	droppings, err := master.PlanDrop(ctx, only, silence, func(step string) {
		fmt.Fprintln(a.stderr, "  ...", link.Clean(step))
	})
	if err != nil {
		return err
	}
	if len(droppings) == 0 {
		fmt.Fprintln(a.messages(), "No socket was seen to go unanswered.")
	}
	plan := fleet.Plan{Request: link.Request{Action: masterview.Drop}}
	for _, d := range droppings {
		plan.Members = append(plan.Members, fleet.Member{Plan: d.Plan})
		fmt.Fprint(a.messages(), words.Drop(d.Plan))
	}
	if a.answers.dryRun {
		return a.printResults(plan.Rehearsed(a.answers.consent), plan.Plans())
	}
	consent, results := a.ask(ctx, plan), make([]link.Result, len(droppings))
	for i, d := range droppings {
		results[i] = master.ApplyDrop(ctx, d, consent)
	}
	return a.printResults(results, nil)
}
