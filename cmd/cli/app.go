package cli

import (
	"context"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"saltlink/backend/link"
	"saltlink/backend/local"
	"saltlink/backend/viasalt"
	"saltlink/internal/list"
)

// atOnce bounds the hosts or minions that a command works on side by side.
const atOnce = 32

// app holds the streams, and the flags that several commands share.
type app struct {
	stdin          *os.File
	stdout, stderr io.Writer
	root           *cobra.Command
	// running tells that the command line was accepted.
	running bool

	configDir, stateDir, theme string
	json, csv, readOnly, ascii bool
	remote                     hostFlags
	reach                      reachFlags
	via                        viasalt.Options
	request                    link.Request
	answers                    consentFlags
	move                       moveFlags
}

func (a *app) addSharedFlags() {
	flags := a.root.PersistentFlags()
	flags.StringVarP(&a.configDir, "config-dir", "c", "",
		"Salt's config `DIR`, or DIR/proxy.d/ID for one proxy (default: that of each running minion, else the "+
			"platform's)")
	flags.StringVar(&a.stateDir, "state-dir", "", "the `DIR` where history is kept (default: the platform's)")
	flags.BoolVar(&a.json, "json", false, "write JSON on standard output")
	flags.BoolVar(&a.readOnly, "read-only", false, "refuse every action")
	_ = a.root.MarkPersistentFlagDirname("config-dir")
	_ = a.root.MarkPersistentFlagDirname("state-dir")
	a.addConsoleFlags()
	a.addHostFlags()
	a.addViaSaltFlags()
}

func (a *app) localOptions() local.Options {
	options := local.Options{StateDir: a.stateDir, ReadOnly: a.readOnly, Version: Version}
	if a.configDir != "" {
		options.ConfigDirs = []string{a.configDir}
	}
	return options
}

func closeAll(hosts []link.Host) { each(hosts, link.Host.Close) }

func (a *app) withMinions(ctx context.Context, run func([]link.Minion) error) error {
	hosts, err := a.hosts(ctx)
	if err != nil {
		return err
	}
	defer closeAll(hosts)
	return run(minionsOf(ctx, hosts))
}

func minionsOf(ctx context.Context, hosts []link.Host) []link.Minion {
	return slices.Concat(each(hosts, func(host link.Host) []link.Minion { return host.Minions(ctx) })...)
}

func each[T, R any](items []T, work func(T) R) []R { return list.MapAtOnce(atOnce, items, work) }

// unlessEnded returns when ctx ends, too: a read from a terminal or a pipe cannot be cancelled, only left behind.
func unlessEnded[T any](ctx context.Context, read func() (T, error)) (none T, _ error) {
	var value T
	ended := make(chan error, 1)
	go func() {
		var err error
		value, err = read()
		ended <- err
	}()
	select {
	case err := <-ended:
		return value, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}
