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
	"saltlink/themes"
	"saltlink/tui/display"
)

// patience is how long an action that was cut off may take to record its end.
const patience = 15 * time.Second

// Options says what the console shows, and how.
type Options struct {
	Hosts []link.Host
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
func Run(ctx context.Context, options Options) error {
	console := newConsole(ctx, options, time.Now, os.Stdout)
	console.suspends = underJobControl()
	err := display.Run(ctx, console)
	return errors.Join(err, console.close(os.Stderr))
}

// close ends the watches, and reports what became of an action that was still under way.
func (c *console) close(out io.Writer) error {
	c.cancel()
	late, ended := c.runner.Close(patience)
	for _, result := range late {
		_, _ = fmt.Fprintln(out, link.Clean(fmt.Sprintf("%s of %s: %s: %s", result.Action, result.ID, result.Outcome, result.Message)))
	}
	if !ended {
		return errors.New("an action was still under way and its outcome is unknown; run saltlink check")
	}
	return nil
}
