//go:build unix

package cli

import (
	"context"
	"log/slog"

	"github.com/spf13/cobra"
)

// serviceCommands has none to offer: here the packages bring the service.
func (*app) serviceCommands(*serveFlags) []*cobra.Command { return nil }

// underServiceManager has nothing to arrange, since a service manager here reads the streams and sends signals.
func (a *app) underServiceManager(ctx context.Context, run func(context.Context, *slog.Logger) error) error {
	return run(ctx, a.streamLog())
}
