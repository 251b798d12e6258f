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
			Name: "flap", Summary: "the alive check reads the wrong end of the socket; x fixes it",
			Try: "The minion flaps. Press enter to see why, and x to fix it.", wrongEnd: true,
		},
		{
			Name: "healthy", Summary: "nothing is wrong; try a failover and a failback",
			Try: "Nothing is wrong. Press f to fail over, and b to fail back.",
		},
		{
			Name: "wrong-port", Summary: "the minion was not told the masters' publish port; x fixes it",
			Try:     "Press x to fix the config. The demo then restarts the minion.",
			options: Options{"publish_port": nil}, play: restartOnChange,
		},
		{
			Name: "master-dies", Summary: "the first master dies and returns; the minion fails over and back",
			Try:     "The first master stops in 4 s, for 15 s. Press 3 for the history.",
			options: Options{"master_failback": true}, play: dieAndReturn,
		},
		{
			Name: "frozen-master", Summary: "the first master freezes and Salt does not notice; fail over by hand",
			Try: "The first master freezes in 3 s, and Salt will not notice. Then press f.", play: freezeFirst,
		},
		{
			Name: "dropped-link", Summary: "a firewall forgets the connection and Salt does not notice; reconnect",
			Try: "The connection is dropped in 3 s. Then press x to reconnect.", play: dropLinks,
			needsLinux: true,
		},
		{
			Name: "pending-key", Summary: "the second master has not accepted the key; a failover is refused",
			Try:     "After a failover this minion would have no master. Press d to see why.",
			prepare: func(d *Demo, m *Minion) { d.Masters[1].SetKey(m.ID, Pending) },
		},
		{
			Name: "fleet", Summary: "some minions do not answer their master; find out why, and fix a whole group",
			Try:  "Press d to find out why some do not answer. Then x fixes a group.",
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
