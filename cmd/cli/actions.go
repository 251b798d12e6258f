package cli

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"saltlink/backend/diagnose"
	"saltlink/backend/fix"
	"saltlink/backend/fleet"
	"saltlink/backend/link"
	"saltlink/backend/local"
	"saltlink/backend/words"
	"saltlink/internal/list"
)

const actionExits = "\n\nExit codes: 0 succeeded; 1 refused, nothing changed; 2 failed; 3 unknown; " +
	"4 connected, to another master."

type consentFlags struct {
	dryRun bool
	accept []string
	pace   fleet.Pace
	// consent is whole once readRisks has run.
	consent link.Consent
}

func (f *consentFlags) addAnswers(flags *pflag.FlagSet, dryRunUsage, acceptUsage string) {
	flags.BoolVar(&f.dryRun, "dry-run", false, dryRunUsage)
	flags.BoolVar(&f.consent.Confirmed, "yes", false, "skip the question; this accepts no risk")
	flags.StringSliceVar(&f.accept, "accept", nil, acceptUsage)
}

func (f *consentFlags) add(command *cobra.Command) {
	flags, risks := command.Flags(), texts(link.RiskNames())
	f.addAnswers(flags, "show the plan, and change nothing", "accept the named `RISK`; repeatable: "+link.Join(risks))
	flags.IntVar(&f.pace.Batch, "batch", 0, "act on `N` minions at a time (default: a tenth of them, and at most 10)")
	flags.DurationVar(&f.pace.Pause, "pause", fleet.DefaultPace(0).Pause, "the `TIME` to wait between batches")
	_ = command.RegisterFlagCompletionFunc("accept", cobra.FixedCompletions(risks, cobra.ShellCompDirectiveNoFileComp))
}

func (f *consentFlags) read() error {
	if f.pace.Batch < 0 || f.pace.Pause < 0 {
		return usagef("--batch and --pause cannot be negative")
	}
	return f.readRisks("the risks are", link.RiskNames()...)
}

func (f *consentFlags) readRisks(lead string, known ...link.RiskName) error {
	for _, name := range f.accept {
		if !slices.Contains(known, link.RiskName(name)) {
			return usagef("there is no risk %q; %s %s", name, lead, link.Join(texts(known)))
		}
		f.consent.Accept = append(f.consent.Accept, link.RiskName(name))
	}
	return nil
}

func texts[T ~string](values []T) []string {
	return list.Map(values, func(value T) string { return string(value) })
}

func (a *app) actionCommands() []*cobra.Command {
	failover := a.actionCommand(link.Failover, "Move the minion to its next master, or to a named one",
		"Test authentication with each possible master, move the minion without a restart, and verify that it is "+
			"connected.")
	a.masterFlag(failover, "the `MASTER` to move to (default: the next that answers)")
	failback := a.actionCommand(link.Failback, "Move the minion back to its first master",
		"Test authentication with the first master, move the minion there without a restart, and verify that it is "+
			"connected.")
	reconnect := a.actionCommand(link.Reconnect, "Disconnect the minion, and connect it to the same master again",
		"Disconnect and authenticate again. That fixes a dropped connection, or a changed address at either end. A "+
			"failover minion that is not on its first master connects to the others on the way.")
	a.masterFlag(reconnect, "the one `MASTER` of an active-active minion to reconnect (default: all)")
	restart := a.actionCommand(link.Restart, "Restart the minion's service, and verify that it connects",
		"Save a report, restart the minion through the service manager, and verify that it is connected. It is "+
			"refused if the config would not load.")
	for _, move := range []*cobra.Command{failover, failback, reconnect} {
		a.move.addWait(move)
	}
	a.move.addHold(failover, 0)
	return []*cobra.Command{failover, failback, reconnect, restart, a.fixCommand()}
}

func (a *app) actionCommand(action link.Action, short, long string) *cobra.Command {
	command := &cobra.Command{
		Use: string(action), Short: short, Long: long + actionExits, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			// An unset variable in a script must not become any master, or every minion of the host.
			for _, name := range []string{"to", "config-dir"} {
				if flag := cmd.Flag(name); flag != nil && flag.Changed && flag.Value.String() == "" {
					return usagef("--%s is empty", name)
				}
			}
			if err := cmp.Or(a.answers.read(), a.move.fill(cmd, &a.request)); err != nil {
				return err
			}
			a.request.Action = action
			return a.withMinions(cmd.Context(), func(minions []link.Minion) error {
				return a.carryOut(cmd.Context(), fleet.Prepare(cmd.Context(), minions, a.request))
			})
		},
	}
	a.answers.add(command)
	return command
}

func (a *app) fixCommand() *cobra.Command {
	command := a.actionCommand(link.Fix, "Fix a finding, by its code",
		"Show the fix of a finding and apply it. The fix is an action, such as a reconnect, or a change of a "+
			"file.\nConfig is changed only through one drop-in of saltlink's own, and saltlink then offers the "+
			"restart.\nA file is changed for "+link.Join(texts(fix.Codes()))+".")
	command.Use, command.ValidArgs = "fix CODE", texts(diagnose.Codes())
	command.Args = func(_ *cobra.Command, args []string) error {
		if len(args) != 1 || !slices.Contains(diagnose.Codes(), link.Code(args[0])) {
			return fmt.Errorf("fix needs the code of a finding, such as %s", link.Join(texts(fix.Codes())))
		}
		a.request.Code = link.Code(args[0])
		return nil
	}
	command.Flags().BoolVar(&a.request.Undo, "undo", false, "undo the change of a file")
	return command
}

func (a *app) masterFlag(command *cobra.Command, usage string) {
	command.Flags().StringVar(&a.request.To, "to", "", usage)
	_ = command.RegisterFlagCompletionFunc("to",
		func(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
			return local.MasterNames(cmd.Context(), a.localOptions()), cobra.ShellCompDirectiveNoFileComp
		})
}

func (a *app) carryOut(ctx context.Context, plan fleet.Plan) error {
	return a.printResults(a.perform(ctx, plan))
}

// perform shows the plan, asks, and applies it. It returns the plans too, after a dry run.
func (a *app) perform(ctx context.Context, plan fleet.Plan) ([]link.Result, []link.Plan) {
	pace := a.answers.pace.For(len(plan.Ready()))
	fmt.Fprint(a.messages(), words.Plan(plan, a.answers.consent, pace))
	if a.answers.dryRun {
		return plan.Rehearsed(a.answers.consent), plan.Plans()
	}
	progress := func(news fleet.Progress) { fmt.Fprint(a.stderr, words.Progress(plan, news)) }
	return plan.Run(ctx, a.ask(ctx, plan), pace, progress), nil
}

func (a *app) messages() io.Writer {
	if a.json {
		return a.stderr
	}
	return a.stdout
}

func (a *app) ask(ctx context.Context, plan fleet.Plan) link.Consent {
	if !isTerminal(a.stdin) {
		return a.answers.consent
	}
	typed := bufio.NewReader(a.stdin)
	return plan.Ask(a.answers.consent, func(question string) string {
		if ctx.Err() != nil {
			return ""
		}
		fmt.Fprint(a.stderr, question)
		line, err := unlessEnded(ctx, func() (string, error) { return typed.ReadString('\n') })
		if err != nil && ctx.Err() != nil {
			fmt.Fprintln(a.stderr)
		}
		return line
	})
}

func (a *app) printResults(results []link.Result, dryPlans []link.Plan) error {
	if a.json {
		// The exit code is the outcome, whether or not anyone reads the text.
		_ = a.printJSON(struct {
			Schema  int           `json:"schema"`
			Results []link.Result `json:"results"`
			DryRun  bool          `json:"dry_run,omitempty"`
			Plans   []link.Plan   `json:"plans,omitempty"`
		}{link.Schema, link.List(results), dryPlans != nil, dryPlans})
	} else {
		fmt.Fprint(a.stdout, words.Results(results, dryPlans != nil))
	}
	codes := []link.Outcome{link.Succeeded, link.Refused, link.Failed, link.Unverified, link.Elsewhere}
	return exit(slices.Index(codes, fleet.Worst(results)))
}
