// Package master is the live view from a Salt master.
//
// Deprecated: It is a screen of the console. Set Master in [tui.Options].
package master

import (
	"context"

	"saltlink/backend/masterview"
	"saltlink/themes"
	"saltlink/tui"
)

// Options are those of [tui.Master], and at least one theme.
//
// Deprecated: Use [tui.Options].
type Options struct {
	Look      func(context.Context) masterview.View
	Ping      func(context.Context) error
	PingFirst bool
	Themes    []themes.Theme
}

// Run shows the view until the operator quits or ctx ends.
//
// Deprecated: Use [tui.Run].
func Run(ctx context.Context, options Options) error {
	master := &tui.Master{Look: options.Look, Ping: options.Ping, PingFirst: options.PingFirst}
	return tui.Run(ctx, tui.Options{Master: master, Themes: options.Themes})
}
