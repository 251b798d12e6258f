package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"saltlink/backend/link"
	"saltlink/backend/masterview"
	"saltlink/backend/printout"
	"saltlink/backend/remote"
	"saltlink/backend/triage"
	"saltlink/tui"
)

// minionTimeout is the default --ssh-timeout towards missing minions, of which many are on hosts that are down.
const minionTimeout = 8 * time.Second

// reachFlags lead from a master to the hosts of its minions.
type reachFlags struct{ user, roster string }

func (f *reachFlags) add(command *cobra.Command) {
	command.Flags().StringVar(&f.user, "ssh-user", "", "the `USER` for ssh to minions, where no roster names one")
	command.Flags().StringVar(&f.roster, "roster", "",
		"a salt-ssh roster `FILE` with the minions' hosts (default: the last address that the master knows)")
}

func (a *app) masterOptions() masterview.Options {
	return masterview.Options{ConfigDir: a.configDir, Salt: a.via.Salt, StateDir: a.stateDir, ReadOnly: a.readOnly}
}

// openMasters opens those that -H and --hosts name, or else this host's.
func (a *app) openMasters(ctx context.Context) (masterview.Source, error) {
	switch {
	case a.viaSalt():
		return nil, usagef("--via-salt is for minions; -H names another master")
	case !a.viaSSH():
		return masterview.Open(ctx, a.masterOptions())
	case a.via.Salt != "":
		a.warn("--salt is not used on other hosts: each master runs the salt on its own PATH")
	}
	targets, options, err := a.sshOptions()
	if err != nil {
		return nil, err
	}
	if len(targets) == 1 && isTerminal(a.stdin) {
		options.Operator = terminalOperator{a}
	}
	masters := remote.OpenMasters(targets, options)
	if options.Operator != nil {
		_, _ = masters.Ask(ctx, masterview.Question{}) // Every question is asked now.
	}
	return masters, nil
}

// newSite adds the way to the minions' hosts. The caller sets its Masters.
func (a *app) newSite() (*triage.Site, error) {
	if err := a.remote.read(); err != nil {
		return nil, err
	}
	roster := map[string]remote.Target{}
	if a.reach.roster != "" {
		file, err := a.readHostFile(a.reach.roster)
		if err != nil {
			return nil, usagef("--roster %s: %w", a.reach.roster, err)
		}
		for _, note := range file.Notes {
			a.warn("%s: %s", a.reach.roster, note)
		}
		for _, target := range file.Targets {
			roster[target.Name] = target
		}
	}
	if _, err := remote.ParseTarget(a.reach.user + "@host"); a.reach.user != "" && err != nil {
		return nil, usagef("--ssh-user: %w", err)
	}
	options := a.remote.Options
	if options.StateDir, options.ReadOnly = a.stateDir, a.readOnly; !a.root.Flag("ssh-timeout").Changed {
		options.Timeout = minionTimeout
	}
	open := remote.Opener(options)
	return &triage.Site{Reach: func(m masterview.Minion) (link.Host, error) {
		target, listed := roster[m.ID]
		if !listed && m.LastAddress == nil {
			return nil, triage.ErrNoAddress
		} else if !listed {
			target = remote.Target{Name: m.LastAddress.String(), Host: m.LastAddress.String()}
		}
		target.User = cmp.Or(target.User, a.reach.user)
		return open(target), nil
	}}, nil
}

func (a *app) withSite(ctx context.Context, run func(*triage.Site) error) (err error) {
	site, err := a.newSite()
	if err != nil {
		return err
	}
	if site.Masters, err = a.openMasters(ctx); err != nil {
		return err
	}
	if err = run(site); !errors.Is(err, tui.ErrAbandoned) {
		site.Close()
	}
	return err
}

// masterScreen is the console's way to the site.
func masterScreen(site *triage.Site) *tui.Master {
	return &tui.Master{
		Look: func(ctx context.Context) masterview.View {
			view, err := site.Masters.Ask(ctx, masterview.Question{})
			if err != nil {
				return masterview.Unreachable(link.LocalHost, err)
			}
			return view
		},
		Ping:   func(ctx context.Context) error { return masterview.Ping(ctx, site.Masters) },
		Minion: site.Minion,
		Triage: func(ctx context.Context) (triage.Report, error) { return site.Run(ctx, "") },
	}
}

// lateMaster is this host's master, which is opened when it is first asked: a console may never show it.
type lateMaster struct {
	options masterview.Options
	once    sync.Once
	master  *masterview.Master
	err     error
}

func (l *lateMaster) Ask(ctx context.Context, q masterview.Question) (masterview.View, error) {
	if l.once.Do(func() { l.master, l.err = masterview.Open(ctx, l.options) }); l.err != nil {
		return masterview.View{}, l.err
	}
	return l.master.Ask(ctx, q)
}

func (l *lateMaster) Close() {
	if l.once.Do(func() { l.err = context.Canceled }); l.err == nil {
		l.master.Close()
	}
}

func (a *app) masterCheckCommand() *cobra.Command {
	q := masterview.Question{Check: true}
	command := &cobra.Command{
		Use: "check", Short: "Check whether this master is healthy", Args: cobra.NoArgs,
		Long: "Check the master on this host, or those that -H names, and what would break a failover between " +
			"them.\nThe exit code is that of a monitoring plugin: 0 ok, 1 warning, 2 critical, 3 unknown.",
		RunE: func(cmd *cobra.Command, _ []string) error {
			view, err := a.askMasters(cmd.Context(), q)
			if err != nil {
				return err
			}
			if a.json {
				_ = a.printJSON(struct {
					Schema  int                 `json:"schema"`
					Masters []masterview.Health `json:"masters"`
				}{link.Schema, view.Masters})
			} else {
				printout.MasterCheck(a.stdout, view.Masters)
			}
			return a.exitAsCheck(cmd.Context(), printout.WorstMaster(view.Masters).Status)
		},
	}
	command.Flags().BoolVar(&q.Ping, "ping", false, "publish a job to every minion, which shows two hosts with one id")
	return command
}

// askMasters turns a master that cannot be opened into a verdict, as a monitoring plugin must.
func (a *app) askMasters(ctx context.Context, q masterview.Question) (masterview.View, error) {
	masters, err := a.openMasters(ctx)
	if errors.As(err, new(usageError)) {
		return masterview.View{}, err
	} else if err != nil {
		return masterview.Unopened(err), nil
	}
	defer masters.Close()
	return masters.Ask(ctx, q)
}

func (a *app) exitAsCheck(ctx context.Context, status link.Status) error {
	if ctx.Err() != nil {
		a.warn("interrupted")
		return exit(exitUnknown)
	}
	codes := []link.Status{link.StatusOK, link.StatusWarning, link.StatusCritical, link.StatusUnknown}
	return exit(slices.Index(codes, status))
}

func (a *app) triageCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "triage [TARGET]", Short: "Find out why minions do not answer", Args: cobra.MaximumNArgs(1),
		Long: "Ping the minions that match TARGET, or all. Check each that does not answer on its own host, " +
			"over ssh, and print them by cause.\nThe exit code is that of check.",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 && args[0] == "" {
				return usagef("the target is empty; '*' means every minion")
			}
			err := a.withSite(cmd.Context(), func(site *triage.Site) error {
				return a.triage(cmd.Context(), site, cmp.Or(append(args, "")...))
			})
			if err != nil && !errors.As(err, new(exit)) && !errors.As(err, new(usageError)) {
				a.warn("%v", err)
				return exit(exitUnknown)
			}
			return err
		},
	}
	a.reach.add(command)
	return command
}

func (a *app) triage(ctx context.Context, site *triage.Site, target string) error {
	report, err := site.Run(ctx, target)
	if err != nil {
		return err
	}
	if a.json {
		_ = a.printJSON(struct {
			Schema  int                 `json:"schema"`
			Minions []link.Snapshot     `json:"minions"`
			Masters []masterview.Health `json:"masters"`
		}{link.Schema, report.Minions, report.View.Masters})
	} else {
		printout.Triage(a.stdout, report)
	}
	return a.exitAsCheck(ctx, printout.TriageStatus(report))
}
