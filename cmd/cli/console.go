package cli

import (
	"context"

	"github.com/spf13/cobra"

	"saltlink/backend/link"
)

// consoleOptions mark a console that is not on a real, live minion.
type consoleOptions struct {
	label    string
	recorded bool
}

type consoleFlags struct{}

func (*consoleFlags) add(*cobra.Command) {}

// consoleOrCheck opens the console on the hosts that the flags name.
func (a *app) consoleOrCheck(ctx context.Context) error {
	hosts, err := a.hosts(ctx)
	if err != nil {
		return err
	}
	defer closeAll(hosts)
	return a.console(ctx, hosts, consoleOptions{})
}

// console shows the hosts or, where no console can be drawn, prints what check prints.
func (a *app) console(ctx context.Context, _ []link.Host, _ consoleOptions) error {
	return a.check(ctx, link.Quick)
}
