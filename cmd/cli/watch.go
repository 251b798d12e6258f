package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"saltlink/backend/history"
	"saltlink/backend/link"
)

func (a *app) watchCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "watch",
		Short: "Print events as they happen, one a line",
		Long:  "Print losses, switches, actions and new findings as they happen, until interrupted. Each change of verdict goes to standard error.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.withMinions(cmd.Context(), func(minions []link.Minion) error { return a.watch(cmd.Context(), minions) })
		},
	}
}

func (a *app) watch(ctx context.Context, minions []link.Minion) error {
	watching, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var all sync.WaitGroup
	var printing sync.Mutex
	for _, minion := range minions {
		all.Go(func() {
			var status link.Status
			for update := range minion.Watch(watching) {
				printing.Lock()
				if s := update.Snapshot; s.Status != status && (s.Status != link.StatusUnknown || len(s.Findings) > 0 && s.Summary == s.Findings[0].Summary) {
					status = s.Status
					a.warn("%s is %s: %s", nameOf(s.Host, s.ID), s.Status, s.Summary)
				}
				if err := a.printEvents(update, len(minions) > 1); err != nil {
					stop(err)
				}
				printing.Unlock()
			}
		})
	}
	all.Wait()
	if ctx.Err() != nil {
		return nil
	}
	return context.Cause(watching)
}

func (a *app) printEvents(update link.Update, named bool) error {
	for _, event := range update.Events {
		line := fmt.Sprintf("%s  %-9s  %s", event.At.Local().Format(time.DateTime), event.Kind, history.Describe(event))
		if named {
			line += "  [" + nameOf(update.Snapshot.Host, update.Snapshot.ID) + "]"
		}
		if a.json {
			line = eventJSON(update.Snapshot, event)
		}
		if _, err := fmt.Fprintln(a.stdout, line); err != nil {
			return err
		}
	}
	return nil
}

// eventJSON is the event's object, with the schema and the minion in front.
func eventJSON(s link.Snapshot, event link.Event) string {
	// Neither value can fail to encode.
	head, _ := json.Marshal(struct {
		Schema int    `json:"schema"`
		Host   string `json:"host"`
		ID     string `json:"id,omitempty"`
	}{link.Schema, s.Host, s.ID})
	body, _ := json.Marshal(event)
	return string(head[:len(head)-1]) + "," + string(body[1:])
}
