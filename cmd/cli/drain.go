package cli

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"saltlink/backend/drain"
	"saltlink/backend/fleet"
	"saltlink/backend/link"
	"saltlink/backend/masterview"
	"saltlink/backend/triage"
	"saltlink/backend/viasalt"
	"saltlink/internal/list"
)

const targetForms = "\nTARGET is a glob, a list with commas, or a compound expression."

func (a *app) drainCommand() *cobra.Command {
	command := a.batchCommand("drain", "Move the minions that match TARGET off this master, in batches",
		"Test a failover on each matching minion, move them in batches, and verify that each has left this master. "+
			"The minions need saltlink.", a.drain)
	a.move.addHold(command, 1)
	command.Flags().StringVar(&a.request.To, "to", "",
		"the `MASTER` to move to, as the minions name it (default: the next that answers)")
	return command
}

func (a *app) undrainCommand() *cobra.Command {
	command := a.batchCommand("undrain", "Bring drained minions back, and end their hold",
		"On the master that was drained, reach the minions over ssh, and move them back to it.\n"+
			"On the master that they went to, fail back those that are held there, through Salt jobs.", a.undrain)
	a.reach.add(command)
	return command
}

type batchRun func(context.Context, *masterview.Master, []*viasalt.Minion, string) error

func (a *app) batchCommand(name, short, long string, run batchRun) *cobra.Command {
	command := &cobra.Command{
		Use: name + " TARGET", Short: short, Long: long + targetForms + actionExits, Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := cmp.Or(a.answers.read(), a.move.fill(cmd, &a.request)); err != nil {
				return err
			}
			return a.withMaster(cmd, func(ctx context.Context, m *masterview.Master) error {
				host, err := a.openViaSalt(args[0])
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
				return run(ctx, m, minions, args[0])
			})
		},
	}
	a.answers.add(command)
	command.Flag("batch").Usage = "act on `N` minions at a time (default: a few first, then a quarter, and at most 200)"
	a.move.addWait(command)
	return command
}

func (a *app) drain(ctx context.Context, master *masterview.Master, minions []*viasalt.Minion, _ string) error {
	plan := drain.PrepareRequest(ctx, master, minions, a.request)
	if len(plan.Absent) > 0 {
		fmt.Fprintf(a.messages(), "Not on this master: %s.\n", fleet.Some(plan.Absent))
	}
	if len(plan.Returning) > 0 {
		fmt.Fprintf(a.messages(),
			"master_failback will bring %s back for as long as this master answers: "+
				"add --hold, or stop it as soon as the drain ends.\n", fleet.Some(plan.Returning))
	}
	return a.moveAll(ctx, plan.Plan, master.NoteDrain)
}

func (a *app) undrain(ctx context.Context, master *masterview.Master, minions []*viasalt.Minion, target string) error {
	site, err := a.newSite()
	if err != nil {
		return err
	}
	site.Masters = unclosed{master}
	defer site.Close()
	view, err := master.Ask(ctx, masterview.Question{Check: true})
	if err != nil {
		return err
	}
	away := drainedOf(view, master.Drained(), minions, site)
	plan, home := drain.PrepareReturn(ctx, away, a.request)
	if len(plan.Members) == 0 {
		fmt.Fprintf(a.messages(), "No minion that matches %s was drained from here, or is held here.\n",
			link.Clean(target))
	}
	return a.moveAll(ctx, plan, func(results []link.Result, _ time.Time) error {
		return master.NoteUndrain(append(home, results...))
	})
}

// drainedOf reaches a minion that is on this master through its jobs, and one that it has drained over ssh.
func drainedOf(
	view masterview.View, drained map[string]masterview.Drained, minions []*viasalt.Minion, site *triage.Site,
) (away []drain.Away) {
	for _, minion := range minions {
		seen, _ := list.Find(view.Minions, func(m masterview.Minion) bool { return m.ID == minion.ID() })
		record, was := drained[minion.ID()]
		if was && seen.Connected != link.Yes {
			away = append(away, drain.Away{Minion: site.Minion(seen), Home: record.From})
		} else if seen.Connected != link.No {
			away = append(away, drain.Away{Minion: minion, Home: record.From})
		}
	}
	return away
}

// unclosed leaves the closing to whoever opened the master.
type unclosed struct{ masterview.Source }

func (unclosed) Close() {}

// moveAll carries the plan out in a drain's batches, and ends by saying where the minions went.
func (a *app) moveAll(ctx context.Context, plan fleet.Plan, note func([]link.Result, time.Time) error) error {
	a.answers.pace = drain.Pace(a.answers.pace, len(plan.Ready()))
	began := time.Now()
	results, plans := a.perform(ctx, plan)
	outcome := a.printResults(results, plans)
	if a.answers.dryRun {
		return outcome
	}
	fmt.Fprint(a.messages(), drain.Ending(results, time.Since(began)))
	if err := note(results, began); err != nil {
		a.warn("where the minions went cannot be kept: %v", err)
	}
	return outcome
}
