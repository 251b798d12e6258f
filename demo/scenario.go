package demo

import (
	"os"
	"path/filepath"
	"time"
)

// Scenario is a situation that the demo plays.
type Scenario struct {
	Name    string
	Summary string
	// Try says what to do in the console, in a line that fits 80 columns.
	Try string
	// FromMaster opens the console on the view from the masters. Such a scenario has a dozen minions at least.
	FromMaster bool

	wrongEnd, needsLinux bool
	options              Options
	prepare              func(*Demo, *Minion) // for each minion that has the fault, before it starts
	play                 func(*Demo)          // in the background, once all are attached
}

// Scenarios lists the scenarios, the default first.
func Scenarios() []Scenario {
	return []Scenario{
		{
			Name: "flap", Summary: "the alive check reads the wrong end of the socket; the fix cures it",
			Try: "Watch it flap. enter says why, x fixes it; then try f and b.", wrongEnd: true,
		},
		{
			Name: "healthy", Summary: "nothing is wrong; try a failover and a failback",
			Try: "Nothing is wrong. f fails over, and b fails back.",
		},
		{
			Name: "wrong-port", Summary: "the minion was not told the masters' publish port; the fix cures it",
			Try:     "x fixes the config. The demo then restarts the minion for you.",
			options: Options{"publish_port": nil}, play: restartOnChange,
		},
		{
			Name: "master-dies", Summary: "the first master dies and returns; the minion fails over and back",
			Try:     "The first master dies in 4 s, and returns 15 s later. 3 shows the story.",
			options: Options{"master_failback": true}, play: dieAndReturn,
		},
		{
			Name: "frozen-master", Summary: "the first master freezes and Salt does not notice; fail over by hand",
			Try: "The first master freezes in 3 s, and Salt will not notice. Then press f.", play: freezeFirst,
		},
		{
			Name: "dropped-link", Summary: "a firewall forgets the connection and Salt does not notice; reconnect",
			Try: "The connection is dropped in 3 s. enter says why, and x reconnects.", play: dropLinks,
			needsLinux: true,
		},
		{
			Name: "pending-key", Summary: "the second master has not accepted the key; a failover is refused",
			Try:     "All looks well, but a failover would strand this minion. Try f, or d.",
			prepare: func(d *Demo, m *Minion) { d.Masters[1].SetKey(m.ID, Pending) },
		},
		{
			Name: "fleet", Summary: "some minions do not answer their master; find out why, and fix a whole group",
			Try:  "d says why some do not answer. x fixes a group, and enter opens one.",
			play: breakSome, FromMaster: true, needsLinux: true,
		},
	}
}

func dieAndReturn(d *Demo) {
	if d.pause(4 * time.Second) {
		d.Masters[0].Kill()
	}
	for d.pause(15*time.Second) && d.Masters[0].Start() != nil {
		d.Masters[0].Kill()
	}
}

func freezeFirst(d *Demo) {
	if d.pause(3 * time.Second) {
		d.Masters[0].Freeze()
	}
}

func dropLinks(d *Demo) {
	if d.pause(3 * time.Second) {
		for i := 0; i < len(d.Minions); i += faultSpacing {
			d.Masters[0].DropLink(d.Minions[i].ID)
		}
	}
}

// restartOnChange does the operator's part after a fix of the config:
// the demo has no service manager for saltlink to ask.
func restartOnChange(d *Demo) {
	dropIns := make([]int, len(d.Minions))
	for d.pause(time.Second) {
		for i := 0; i < len(d.Minions); i += faultSpacing {
			entries, _ := os.ReadDir(filepath.Join(d.Minions[i].ConfigDir, "minion.d"))
			if len(entries) != dropIns[i] && d.pause(3*time.Second) {
				dropIns[i] = len(entries)
				_ = d.Minions[i].Start() // A config that does not load shows on the screen.
			}
		}
	}
}
