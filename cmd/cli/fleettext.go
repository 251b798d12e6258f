package cli

import (
	"fmt"
	"io"

	"saltlink/backend/fleet"
	"saltlink/backend/link"
)

// writeFleetMasters writes what several minions say of each master, and nothing for one minion.
func writeFleetMasters(out io.Writer, snapshots []link.Snapshot) {
	if len(snapshots) < 2 {
		return
	}
	var masters fleet.Masters
	for i := range snapshots {
		masters.Add(&snapshots[i])
	}
	for i, master := range masters.List() {
		if i == 0 {
			fmt.Fprintln(out)
		}
		fmt.Fprintf(out, "%s (%d attached) %s.\n", master.Name, master.Attached, master.Verdict())
	}
}
