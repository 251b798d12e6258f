// Package guard heals the dead links that Salt does not notice. It only ever reconnects, fails over and fails back.
//
// Decide is pure. Guard runs it on a watched minion, and acts through the same plan, apply and verify as an operator.
package guard

import "time"

// Settings say how patient the guard is.
type Settings struct {
	// Misses is how many probes in a row a master must have left unanswered, and Timeout how long those waited.
	Misses  int
	Timeout time.Duration
	// Stall is how long a master that still shows some life may leave its probes unanswered.
	Stall time.Duration
	// FailbackAfter is how long the first master must have been well. Up to as much again is added by chance.
	FailbackAfter time.Duration
	// Spread is the longest wait that chance adds before a rescue, so that a fleet does not move at one instant.
	Spread time.Duration
	// CoolDown is the pause before an action is repeated, and before any action after one that did not succeed.
	CoolDown time.Duration
	// Limit is the most actions in any hour.
	Limit int
	// DryRun plans and records, and applies nothing.
	DryRun bool
}

// Defaults are the settings for probes that are tried so often within so long a time-out.
func Defaults(misses int, timeout time.Duration) Settings {
	return Settings{
		Misses: misses, Timeout: timeout, Stall: 2 * time.Minute, FailbackAfter: 30 * time.Second,
		Spread: time.Second, CoolDown: 30 * time.Second, Limit: 6,
	}
}
