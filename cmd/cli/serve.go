package cli

import (
	"context"
	"log/slog"
	"net"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"saltlink/backend/guard"
	"saltlink/backend/link"
	"saltlink/backend/observe"
	"saltlink/backend/serve"
)

func (a *app) serveCommand() *cobra.Command {
	flags := new(serveFlags)
	command := &cobra.Command{
		Use:   "serve",
		Short: "Run unattended: keep the history, serve metrics and, if asked, fix dead connections",
		Long: "Watch this host's minions until stopped, and keep their history. It only looks, and opens no port, " +
			"unless a flag says otherwise.\nWith --guard it also reconnects, fails over and fails back where the " +
			"minion would receive no jobs. It never restarts or edits anything.\nThe log goes to standard error as " +
			"key=value lines or, with --json, to standard output as JSON lines.",
		Example: "  saltlink serve --listen 9845\n  saltlink serve --guard --dry-run",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.serve(cmd.Context(), cmd, flags, a.streamLog())
		},
	}
	flags.add(command)
	command.AddCommand(a.pauseCommands()...)
	command.AddCommand(a.serviceCommands(flags)...)
	return command
}

func (a *app) serve(ctx context.Context, cmd *cobra.Command, flags *serveFlags, log *slog.Logger) error {
	if err := flags.check(a, cmd); err != nil {
		return err
	}
	flags.fitFleet(cmd.Flags().Changed)
	flags.Host, flags.Salt, flags.NoJobs = a.localOptions(), a.via.Salt, a.readOnly
	flags.Host.Pace = flags.pace
	return serve.Run(ctx, flags.Options, log)
}

func (a *app) streamLog() *slog.Logger {
	if a.json {
		return slog.New(slog.NewJSONHandler(a.stdout, nil)).With("schema", link.Schema)
	}
	return slog.New(slog.NewTextHandler(a.stderr, nil))
}

type serveFlags struct {
	serve.Options
	pace      observe.Pace
	fleetSize int
	guardOnly *pflag.FlagSet
}

func (f *serveFlags) add(command *cobra.Command) {
	f.pace = observe.FleetPace()
	f.Guard = guard.Defaults(f.pace.Tries, f.pace.Timeout)
	flags := command.PersistentFlags()
	flags.StringVar(&f.Listen, "listen", "",
		"serve Prometheus metrics at `ADDR`: HOST:PORT, or a bare port on loopback")
	flags.StringVar(&f.Textfile, "textfile", "",
		"keep the metrics in `FILE`.prom, for node_exporter's textfile collector")
	flags.DurationVar(&f.pace.Probe, "probe-every", f.pace.Probe,
		"the `TIME` between connection tests to the master in use")
	flags.DurationVar(&f.pace.Ping, "ping-every", f.pace.Ping,
		"the `TIME` between Salt pings to the master in use, which occupy a worker")
	flags.DurationVar(&f.pace.Timeout, "probe-timeout", f.pace.Timeout, "the `TIME` that a master may take to answer")
	flags.IntVar(&f.pace.Tries, "misses", f.pace.Tries,
		"a master is silent after `N` unanswered probes in a row, sent within one time-out")
	flags.IntVar(&f.fleetSize, "fleet-size", 0,
		"pace the probes and spread the moves for `N` minions that share the same masters")
	flags.BoolVar(&f.Guarding, "guard", false, "reconnect, fail over and fail back where Salt would not")

	only := pflag.NewFlagSet("guard", pflag.ContinueOnError)
	only.BoolVar(&f.Guard.DryRun, "dry-run", false, "only record what the guard would do")
	only.IntVar(&f.Guard.Limit, "max-actions", f.Guard.Limit, "the guard takes at most `N` actions in any hour")
	only.DurationVar(&f.Guard.CoolDown, "cool-down", f.Guard.CoolDown,
		"the `TIME` before the guard repeats an action, or follows one that failed")
	only.DurationVar(&f.Guard.Spread, "spread", f.Guard.Spread,
		"the longest random `TIME` that the guard waits before it acts")
	only.DurationVar(&f.Guard.Patience, "silent-for", f.Guard.Patience,
		"the `TIME` that a master must be silent before the guard leaves it")
	only.DurationVar(&f.Guard.Stall, "stalled-after", f.Guard.Stall,
		"the `TIME` to wait when a connected master ignores pings")
	only.DurationVar(&f.Guard.FailbackAfter, "failback-after", f.Guard.FailbackAfter,
		"the `TIME` that the first master must be healthy before a failback; at random, up to twice that")
	flags.AddFlagSet(only)
	f.guardOnly = only
}

const maxMisses, maxFleetSize = 10, 50_000

// fitFleet changes only what no flag has set.
func (f *serveFlags) fitFleet(changed func(name string) bool) {
	paced := f.pace.For(f.fleetSize)
	if !changed("probe-every") {
		f.pace.Probe = paced.Probe
	}
	if !changed("ping-every") {
		f.pace.Ping = paced.Ping
	}
	if !changed("spread") {
		f.Guard.FleetSize = f.fleetSize
	}
}

// check refuses flags that contradict each other, or that would harm a master. It completes the address.
func (f *serveFlags) check(a *app, cmd *cobra.Command) error {
	var idle string
	f.guardOnly.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed && !f.Guarding {
			idle = flag.Name
		}
	})
	switch changed := cmd.Flags().Changed; {
	case a.namesOtherHosts():
		return usagef("serve watches the host that it runs on: start it there")
	case idle != "":
		return usagef("--%s needs --guard", idle)
	case f.Guarding && a.readOnly:
		return usagef("--read-only forbids what --guard does; --guard --dry-run only records")
	case f.pace.Tries < 1 || f.pace.Tries > maxMisses:
		return usagef("--misses must be from 1 to %d, not %d", maxMisses, f.pace.Tries)
	case changed("fleet-size") && (f.fleetSize < 1 || f.fleetSize > maxFleetSize):
		return usagef("--fleet-size must be from 1 to %d, not %d", maxFleetSize, f.fleetSize)
	case f.Guard.Limit < 1:
		return usagef("--max-actions must be at least 1, not %d", f.Guard.Limit)
	case changed("textfile") && filepath.Ext(f.Textfile) != ".prom":
		return usagef("--textfile must end in .prom, or node_exporter will not read it: %q", f.Textfile)
	case changed("listen"):
		var err error
		if f.Listen, err = listenAddress(f.Listen); err != nil {
			return err
		}
	}
	return f.checkTimes(cmd.Flags())
}

func (f *serveFlags) checkTimes(flags *pflag.FlagSet) error {
	least := map[string]time.Duration{
		"probe-every": f.pace.Sockets, "ping-every": time.Second, "probe-timeout": time.Second,
	}
	for _, name := range []string{
		"probe-every", "ping-every", "probe-timeout", "cool-down", "spread", "stalled-after", "failback-after",
		"silent-for",
	} {
		if value, _ := flags.GetDuration(name); value < least[name] || value > 24*time.Hour {
			return usagef("--%s must be from %v to 24h, not %v", name, least[name], value)
		}
	}
	if f.Guard.CoolDown > time.Hour {
		return usagef("--cool-down must be at most 1h, not %v; --max-actions limits the hour", f.Guard.CoolDown)
	}
	return nil
}

// listenAddress puts a port with no host on loopback, colon or not.
// Every interface must be asked for, as 0.0.0.0 or [::].
func listenAddress(text string) (string, error) {
	address := strings.TrimSpace(text)
	if port := strings.TrimPrefix(address, ":"); !strings.Contains(port, ":") {
		address = net.JoinHostPort("127.0.0.1", port)
	}
	_, port, err := net.SplitHostPort(address)
	if _, notPort := strconv.ParseUint(port, 10, 16); err != nil || notPort != nil {
		return "", usagef("--listen takes PORT, HOST:PORT or [IPV6]:PORT, not %q", text)
	}
	return address, nil
}
