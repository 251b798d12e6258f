package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"saltlink/backend/link"
	"saltlink/backend/local"
	"saltlink/backend/masterview"
	"saltlink/backend/observe"
	"saltlink/backend/triage"
	"saltlink/demo"
	"saltlink/tui"
)

// slowStart is the size of a fleet whose start is worth a word.
const slowStart = 100

func (a *app) demoCommand() *cobra.Command {
	var spec demo.Spec
	var names []string
	var long strings.Builder
	long.WriteString("Open the console on stand-in masters and minions. It needs no Salt and no root, " +
		"talks only to loopback, and removes its files when it ends.\n\nScenarios:")
	for _, scenario := range demo.Scenarios() {
		names = append(names, cobra.CompletionWithDesc(scenario.Name, scenario.Summary))
		fmt.Fprintf(&long, "\n  %-14s %s", scenario.Name, scenario.Summary)
	}
	command := &cobra.Command{
		Use: "demo [SCENARIO]", Short: "Open the console on built-in stand-ins; needs no Salt", Long: long.String(),
		Args: cobra.MaximumNArgs(1), ValidArgs: names,
		RunE: func(cmd *cobra.Command, args []string) error {
			for _, name := range []string{"config-dir", "host", "hosts"} {
				if cmd.Flags().Changed(name) {
					return usagef("the demo brings its own minions, so --%s does not apply", name)
				}
			}
			if len(args) > 0 {
				spec.Scenario = args[0]
			}
			return a.demo(cmd.Context(), spec)
		},
	}
	command.Flags().IntVar(&spec.Minions, "minions", 1,
		fmt.Sprintf("run a fleet of `N` minions, at most %d", demo.MaxMinions))
	return command
}

func (a *app) demo(ctx context.Context, spec demo.Spec) (err error) {
	if spec.Minions < 1 {
		return usagef("the demo runs from 1 to %d minions, not %d", demo.MaxMinions, spec.Minions)
	}
	if err := spec.Validate(); err != nil {
		return usageError{err}
	}
	if _, err := a.themes(); err != nil {
		return err
	}
	if spec.Minions >= slowStart && isTerminal(a.stderr) {
		a.warn("starting %d minions, each a process", spec.Minions)
	}
	running, err := demo.Start(ctx, spec)
	if errors.Is(err, context.Canceled) {
		return nil
	} else if err != nil {
		return err
	}
	defer func() {
		if closeErr := running.Close(); closeErr != nil {
			a.warn("%v", closeErr) // Joined to a check's exit code, it would not be shown.
			err = cmp.Or[error](err, exit(exitTrouble))
		}
	}()
	view := tui.Options{Label: "DEMO"}
	if spec.Minions == 1 || running.Scenario.FromMaster {
		view.Greeting = running.Scenario.Try
	}
	options := a.localOptions()
	options.Pace = slowed(observe.ConsolePace(), running.Slowness())
	for _, minion := range running.Minions { // Each has a history of its own, as on a host of its own.
		options.ConfigDirs, options.StateDir = []string{minion.ConfigDir}, minion.StateDir
		view.Hosts = append(view.Hosts, local.Open(options))
	}
	if !running.Scenario.FromMaster || !a.drawsConsole() {
		return a.console(ctx, view)
	}
	hosts := view.Hosts
	site := &triage.Site{Masters: running.View(), Reach: func(seen masterview.Minion) (link.Host, error) {
		return hosts[slices.IndexFunc(running.Minions, func(m *demo.Minion) bool { return m.ID == seen.ID })], nil
	}}
	defer site.Close()
	view.Hosts, view.Master = nil, masterScreen(site)
	return a.console(ctx, view)
}

// slowed spreads the probes of a fleet that one machine both runs and watches.
func slowed(pace observe.Pace, factor int) observe.Pace {
	if factor > 1 {
		for _, interval := range []*time.Duration{&pace.Sockets, &pace.Rest, &pace.Host, &pace.Loop} {
			*interval *= time.Duration(2 * factor)
		}
		pace.Probe *= time.Duration(factor)
		pace.Jitter = 0.5
	}
	return pace
}
