package cli

import (
	"context"
	"fmt"
	"sync"

	"github.com/spf13/cobra"

	"saltlink/backend/link"
	"saltlink/backend/printout"
	"saltlink/backend/serve"
	"saltlink/backend/words"
)

func (a *app) watchCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "watch",
		Short: "Print events as they happen, one a line",
		Long: "Print losses, switches, actions and new findings as they happen, until interrupted. " +
			"Each change of verdict goes to standard error.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.watch(cmd.Context()) },
	}
}

// watch follows each host from when it answers, so that a slow one holds up no other.
func (a *app) watch(ctx context.Context) error {
	hosts, err := a.hosts(ctx)
	if err != nil {
		return err
	}
	defer closeAll(hosts)
	watching, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var all sync.WaitGroup
	var printing sync.Mutex
	for _, host := range hosts {
		all.Go(func() {
			minions := host.Minions(watching)
			for _, minion := range minions {
				all.Go(func() {
					if err := a.follow(watching, minion, len(hosts)*len(minions) > 1, &printing); err != nil {
						stop(err)
					}
				})
			}
		})
	}
	all.Wait()
	if ctx.Err() != nil {
		return nil
	}
	return context.Cause(watching)
}

func (a *app) follow(ctx context.Context, minion link.Minion, named bool, printing *sync.Mutex) error {
	var verdicts serve.Statuses
	told := map[string]bool{}
	for update := range minion.Watch(ctx) {
		printing.Lock()
		s := update.Snapshot
		if verdicts.IsNews(s) {
			a.warn("%s is %s: %s", words.Minion(s.Host, s.ID), s.Status, s.Summary)
		}
		for _, note := range s.Notes {
			if !told[note] {
				told[note] = true
				a.warn("%s", note)
			}
		}
		err := a.printEvents(update, named)
		printing.Unlock()
		if err != nil {
			return err
		}
	}
	return nil
}

func (a *app) printEvents(update link.Update, named bool) error {
	for _, event := range update.Events {
		line := printout.Event(update.Snapshot, event, named)
		if a.json {
			line = printout.EventJSON(update.Snapshot, event)
		}
		if _, err := fmt.Fprintln(a.stdout, line); err != nil {
			return err
		}
	}
	return nil
}
