package cli

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"time"

	"github.com/spf13/cobra"

	"saltlink/backend/drain"
	"saltlink/backend/fleet"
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

func (a *app) drainCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "drain TARGET",
		Short: "Move the minions that match TARGET off this master, in batches",
		Long: "Have the saltlink on each matching minion rehearse a failover, move them in batches, " +
			"and see that each no longer answers this master.\nTARGET is a glob, a list with commas, " +
			"or a compound expression." + actionExits,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := cmp.Or(a.answers.read(), a.move.fill(cmd, &a.request)); err != nil {
				return err
			}
			return a.withMaster(cmd, func(ctx context.Context, m *masterview.Master) error {
				return a.drain(ctx, m, args[0])
			})
		},
	}
	a.answers.add(command)
	a.move.addWait(command)
	a.move.addHold(command, 1)
	command.Flags().StringVar(&a.request.To, "to", "",
		"the `MASTER` to move to, as the minions name it (default: the next that answers)")
	return command
}

func (a *app) drain(ctx context.Context, master *masterview.Master, target string) error {
	host, err := a.openViaSalt(target)
	if err != nil {
		return err
	}
	defer host.Close()
	if a.readOnly {
		return a.refuseAsReadOnly(link.Failover)
	}
	minions, err := host.Matched(ctx)
	if err != nil {
		return err
	}
	fmt.Fprintf(a.stderr, "  ... Asking %s\n", link.Count(len(minions), "minion", "minions"))
	plan := drain.PrepareRequest(ctx, master, minions, a.request)
	if len(plan.Absent) > 0 {
		fmt.Fprintf(a.messages(), "Not on this master: %s.\n", fleet.Some(plan.Absent))
	}
	if len(plan.Returning) > 0 {
		fmt.Fprintf(a.messages(),
			"master_failback will bring %s back for as long as this master answers: "+
				"add --hold, or stop it as soon as the drain ends.\n", fleet.Some(plan.Returning))
	}
	return a.carryOut(ctx, plan.Plan)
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
