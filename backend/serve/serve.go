// Package serve runs saltlink unattended: it watches a host's minions, keeps their history, logs what is new,
// offers metrics and, if asked, guards their links.
package serve

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"

	"saltlink/backend/guard"
	"saltlink/backend/local"
	"saltlink/backend/masterview"
	"saltlink/backend/metrics"
	"saltlink/backend/store"
)

// Options say what the service does besides keeping the history.
type Options struct {
	// Host names the minions and the pace. They are read-only unless Guarding is set.
	Host local.Options
	// Listen is the HOST:PORT of the metrics, and Textfile a file to keep them in. Either may be empty.
	Listen, Textfile string
	Guarding         bool
	// Salt is the command to run instead of salt, on a master. With NoJobs it is never run.
	Salt   string
	NoJobs bool
	// Guard takes its Misses and Timeout from the pace.
	Guard guard.Settings
}

// Run serves until ctx ends. An action that has begun is finished first.
func Run(ctx context.Context, o Options, log *slog.Logger) error {
	o.Host.ReadOnly, o.Host.StateDir = !o.Guarding, cmp.Or(o.Host.StateDir, store.DefaultDir())
	o.Guard.Misses, o.Guard.Timeout = o.Host.Pace.Tries, o.Host.Pace.Timeout
	if err := store.Prepare(o.Host.StateDir); err != nil {
		return fmt.Errorf("the history cannot be kept: %w", err)
	}
	figures := metrics.New(o.Host.Version)
	stopExport, err := export(o, figures, log)
	if err != nil {
		return err
	}
	host := local.Open(o.Host)
	minions := host.Minions(ctx)
	var work sync.WaitGroup
	if dir := cmp.Or(append(slices.Clone(o.Host.ConfigDirs), "")...); masterview.IsHere(dir) {
		master, err := masterview.Open(ctx, masterview.Options{
			ConfigDir: dir, Salt: o.Salt, StateDir: o.Host.StateDir, ReadOnly: o.NoJobs,
		})
		if err != nil {
			log.Warn("the master cannot be watched", "error", err.Error())
		} else {
			defer master.Close()
			update := figures.AddMaster()
			work.Go(func() { watchMaster(ctx, master, update, log) })
			if !host.HasMinion(ctx) {
				minions = nil
			}
		}
	}
	log.Info("started",
		"version", o.Host.Version, "minions", len(minions), "state_dir", o.Host.StateDir, "guard", o.Guarding)

	for _, minion := range minions {
		counts, updates := figures.Add(), minion.Watch(ctx)
		work.Go(func() { record(updates, counts, log) })
		if o.Guarding {
			work.Go(func() { guard.Run(ctx, minion, o.Guard, log, counts) })
		}
	}
	work.Wait()
	err = host.Close()
	stopExport()
	log.Info("stopped")
	return err
}
