package cli

import (
	"context"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"saltlink/backend/link"
	"saltlink/backend/local"
)

// atOnce bounds the hosts or minions that a command works on side by side.
const atOnce = 32

// app holds the streams, and the flags that all commands share.
type app struct {
	stdin          *os.File
	stdout, stderr io.Writer
	// running tells that the command line was accepted.
	running bool

	configDir, stateDir string
	json, readOnly      bool
	look                consoleFlags
	remote              hostFlags
	via                 viaSaltFlags
}

func (a *app) sharedFlags(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.StringVarP(&a.configDir, "config-dir", "c", "",
		"Salt's config `DIR` (default: that of each running minion, else the platform's)")
	flags.StringVar(&a.stateDir, "state-dir", "", "the `DIR` where history is kept (default: the platform's)")
	flags.BoolVar(&a.json, "json", false, "write JSON on standard output")
	flags.BoolVar(&a.readOnly, "read-only", false, "refuse every action")
	_ = root.MarkPersistentFlagDirname("config-dir")
	_ = root.MarkPersistentFlagDirname("state-dir")
	a.look.add(root)
	a.remote.add(root)
	a.via.add(root)
}

func (a *app) localOptions() local.Options {
	options := local.Options{StateDir: a.stateDir, ReadOnly: a.readOnly, Version: Version}
	if a.configDir != "" {
		options.ConfigDirs = []string{a.configDir}
	}
	return options
}

func closeAll(hosts []link.Host) {
	each(hosts, link.Host.Close)
}

// withMinions runs a command on every minion that the flags name.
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

// each works on the items side by side, and returns the results in their order.
func each[T, R any](items []T, work func(T) R) []R {
	results := make([]R, len(items))
	var group errgroup.Group
	group.SetLimit(atOnce)
	for i, item := range items {
		group.Go(func() error {
			results[i] = work(item)
			return nil
		})
	}
	_ = group.Wait()
	return results
}
