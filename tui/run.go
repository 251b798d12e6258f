// Package tui is the console. It draws snapshots and sends intents, and does no I/O in Update or View.
package tui

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"saltlink/backend/link"
	"saltlink/backend/words"
	"saltlink/themes"
	"saltlink/tui/action"
	"saltlink/tui/display"
	"saltlink/tui/internal/masterscreen"
)

// ErrAbandoned means that the operator would not wait for an action. Closing its host would still wait for it.
var ErrAbandoned = errors.New("an action was still under way and its outcome is unknown; run saltlink check")

// Master is a Salt master to show the view from.
type Master = masterscreen.Master

// Options says what the console shows, and how.
type Options struct {
	Hosts []link.Host
	// Master, where set, is shown if there are no Hosts, and else on a key.
	Master *Master
	// Themes holds at least one. The console starts with the first, and a key goes through them.
	Themes []themes.Theme
	// Label marks a console that is not on a real, live minion.
	Label string
	// Greeting stands above the keys until the first is pressed.
	Greeting string
	// Recorded means that the data is from a file, and does not age.
	Recorded bool
	// SaveReport writes an incident report and returns its path. It may be nil.
	SaveReport func(context.Context, link.Minion) (string, error)
}

// Run shows the console on the terminal until the operator quits or ctx ends. Signals are the caller's to handle.
// It then waits for an action that is under way, unless ctx ends during that wait.
func Run(ctx context.Context, options Options) error {
	console := newConsole(ctx, options, time.Now, os.Stdout)
	console.suspends = underJobControl()
	err := display.Run(ctx, console)
	return errors.Join(err, console.close(ctx, os.Stderr))
}

// close ends the watches, and reports what became of an action that was still under way.
func (c *console) close(ctx context.Context, out io.Writer) error {
	c.cancel()
	if ctx.Err() != nil { // The signal that ended the console lets the action end safely. The next one kills.
		ctx = context.WithoutCancel(ctx)
	}
	for _, dialog := range c.dialogs {
		if acting, ok := dialog.(*action.Dialog); ok && acting.Busy() {
			fmt.Fprintln(out, link.Clean(acting.Title())+": waiting for the outcome. Press Ctrl+C to leave at once.")
		}
	}
	late, ended := c.runner.Wait(ctx)
	if !ended && c.busy() {
		return ErrAbandoned
	}
	fmt.Fprint(out, words.Results(link.Scrub(late), false))
	return nil
}
