//go:build linux

package console

import (
	"testing"
	"time"

	"saltlink/demo"
	"saltlink/e2e/terminal"
)

// quitDuringAFailover leaves the console while a failover waits for the minion, which is frozen.
func quitDuringAFailover(t *testing.T) (*demo.Minion, *terminal.Terminal) {
	d, console := standIns(t)
	term := terminal.Start(t, console(), 80, 24)
	waitOn(term, m1)
	// The minion spends its auth_timeout on this master, which leaves time to freeze it on the way.
	d.Masters[1].Freeze()
	term.Type("f")
	term.Wait("▸[ Cancel ]", "[ Fail over ]")
	term.Type(terminal.Tab + " " + terminal.Tab + terminal.Enter)
	term.Wait("Leaving " + m1)
	eventually(t, "the minion has left", func() bool { return !d.Masters[0].Ping("web01", 100*time.Millisecond) })
	must(t, d.Minions[0].Freeze())
	term.Type(terminal.CtrlC + terminal.CtrlC)
	term.Wait("Fail over web01: waiting for the outcome", "Ctrl+C")
	return d.Minions[0], term
}

func TestQuittingWaitsForTheOutcome(t *testing.T) {
	t.Parallel()
	minion, term := quitDuringAFailover(t)
	must(t, minion.Thaw())
	term.Wait("SUCCEEDED  web01: The minion moved from " + m1)
	if code := term.Exit(); code != 0 {
		t.Errorf("exit code %d", code)
	}
}

func TestCtrlCEndsTheWaitAtOnce(t *testing.T) {
	t.Parallel()
	_, term := quitDuringAFailover(t)
	term.Type(terminal.CtrlC)
	term.Wait("its outcome is unknown")
	if code := term.Exit(); code != 2 || !isRestored(t, term) {
		t.Errorf("exit code %d, or the terminal is not restored", code)
	}
}
