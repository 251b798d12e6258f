package cli

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"saltlink/backend/diagnose"
	"saltlink/backend/fix"
	"saltlink/backend/fleet"
	"saltlink/backend/link"
	"saltlink/backend/local"
)

const actionExits = "\n\nExit codes: 0 succeeded; 1 refused, nothing changed; 2 failed; 3 unknown; 4 connected, to another master."

// consentFlags are the operator's answers, given ahead.
type consentFlags struct {
	dryRun, yes bool
	accept      []string
	batch       int
	pause       time.Duration
}

func (f *consentFlags) add(command *cobra.Command) {
	command.Flags().BoolVar(&f.dryRun, "dry-run", false, "show the plan, and change nothing")
	command.Flags().BoolVar(&f.yes, "yes", false, "skip the question; this accepts no risk")
	command.Flags().StringSliceVar(&f.accept, "accept", nil, "accept the named `RISK`; repeatable: "+link.Join(texts(link.RiskNames())))
	command.Flags().IntVar(&f.batch, "batch", 0, "act on `N` minions at a time (default: a tenth of them, and at most 10)")
	command.Flags().DurationVar(&f.pause, "pause", fleet.DefaultPace(0).Pause, "the `TIME` to rest between batches")
	_ = command.RegisterFlagCompletionFunc("accept", cobra.FixedCompletions(texts(link.RiskNames()), cobra.ShellCompDirectiveNoFileComp))
}

func (f *consentFlags) consent() (link.Consent, error) {
	consent := link.Consent{Confirmed: f.yes}
	if f.batch < 0 || f.pause < 0 {
		return consent, usagef("--batch and --pause cannot be negative")
	}
	for _, name := range f.accept {
		if !slices.Contains(link.RiskNames(), link.RiskName(name)) {
			return consent, usagef("there is no risk %q; the risks are %s", name, link.Join(texts(link.RiskNames())))
		}
		consent.Accept = append(consent.Accept, link.RiskName(name))
	}
	return consent, nil
}

func (f *consentFlags) pace(minions int) fleet.Pace {
	return fleet.Pace{Batch: cmp.Or(f.batch, fleet.DefaultPace(minions).Batch), Pause: f.pause}
}

func texts[T ~string](values []T) []string {
	list := make([]string, len(values))
	for i, value := range values {
		list[i] = string(value)
	}
	return list
}

func (a *app) actionCommands() []*cobra.Command {
	failover, failoverRequest := a.actionCommand(link.Failover, "Move the minion to its next master, or to a named one",
		"Rehearse the sign-in at each master that the minion may land on, move it without a restart, and see it attached.")
	a.masterFlag(failover, &failoverRequest.To, "the `MASTER` to move to, hop by hop (default: the next that answers)")
	failback, _ := a.actionCommand(link.Failback, "Move the minion back to its first master",
		"Rehearse the sign-in at the first master, move the minion there without a restart, and see it attached.")
	reconnect, reconnectRequest := a.actionCommand(link.Reconnect, "Make the minion's link anew, to the same master",
		"Drop the link and sign in again, which cures a changed address at either end. A failover minion that is not on its first master has to go round through others.")
	a.masterFlag(reconnect, &reconnectRequest.To, "the one `MASTER` of an active-active minion to reconnect (default: all)")
	restart, _ := a.actionCommand(link.Restart, "Restart the minion's service, and see it come back",
		"Save a report, restart the minion through the service manager, and see it attached. It is refused if the config would not load.")
	return []*cobra.Command{failover, failback, reconnect, restart, a.fixCommand()}
}

func (a *app) actionCommand(action link.Action, short, long string) (*cobra.Command, *link.Request) {
	request, flags := &link.Request{Action: action}, new(consentFlags)
	command := &cobra.Command{
		Use: string(action), Short: short, Long: long + actionExits, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			// An unset variable in a script must not become any master, or every minion of the host.
			for _, name := range []string{"to", "config-dir"} {
				if flag := cmd.Flag(name); flag != nil && flag.Changed && flag.Value.String() == "" {
					return usagef("--%s is empty", name)
				}
			}
			return a.act(cmd.Context(), *request, flags)
		},
	}
	flags.add(command)
	return command, request
}

func (a *app) fixCommand() *cobra.Command {
	command, request := a.actionCommand(link.Fix, "Apply the remedy of a finding",
		"Show the change that cures a finding, make it, and offer the restart if it needs one. Config is changed only through one drop-in of saltlink's own.\n"+
			"The findings with such a cure: "+link.Join(texts(fix.Codes()))+".")
	command.Use, command.ValidArgs = "fix CODE", texts(fix.Codes())
	command.Args = func(_ *cobra.Command, args []string) error {
		if len(args) != 1 || !slices.Contains(diagnose.Codes(), link.Code(args[0])) {
			return fmt.Errorf("fix needs the code of a finding, such as %s", link.Join(command.ValidArgs))
		}
		request.Code = link.Code(args[0])
		return nil
	}
	command.Flags().BoolVar(&request.Undo, "undo", false, "take the change back")
	return command
}

// masterFlag adds --to, which completes the names of this host's masters.
func (a *app) masterFlag(command *cobra.Command, to *string, usage string) {
	command.Flags().StringVar(to, "to", "", usage)
	_ = command.RegisterFlagCompletionFunc("to", func(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
		return local.MasterNames(cmd.Context(), a.localOptions()), cobra.ShellCompDirectiveNoFileComp
	})
}
