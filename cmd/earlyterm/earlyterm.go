// Package earlyterm keeps Bubble Tea from asking the terminal for its background while packages initialise.
// A terminal that does not answer would stall every command for five seconds.
//
// Go initialises ready packages in the order of their import paths. This one must be ready and chosen before
// Bubble Tea is, so it imports nothing but os. A test on a silent terminal guards that.
package earlyterm

import "os"

var term, wasSet = os.LookupEnv("TERM")

func init() { _ = os.Setenv("TERM", "dumb") }

// Restore puts TERM back. Call it first thing in main.
func Restore() {
	if wasSet {
		_ = os.Setenv("TERM", term)
	} else {
		_ = os.Unsetenv("TERM")
	}
}
