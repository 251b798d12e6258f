package process

import (
	"context"
	"slices"
	"time"

	"saltlink/probes/internal/host"
)

// scanning admits one scan at a time. Each that is left behind holds a thread, and all would stop at the same process.
var scanning = make(chan struct{}, 1)

// Scan lists the processes of every minion on the host.
func Scan(ctx context.Context) Table {
	// Reading a command line blocks for as long as its process is stuck in the kernel,
	// so the scan is left behind at the deadline.
	done := make(chan Table, 1)
	select {
	case scanning <- struct{}{}:
		go func() {
			defer func() { <-scanning }()
			done <- scan(ctx)
		}()
	case <-ctx.Done():
	}
	select {
	case table := <-done:
		return table
	case <-ctx.Done():
		return Table{Problem: "listing the processes took too long"}
	}
}

func scan(ctx context.Context) Table {
	pids, err := candidates(ctx)
	if err != nil {
		return unlisted(err)
	}
	table := Table{At: time.Now(), Denied: othersHidden()}
	for _, pid := range pids {
		switch found, err := describe(ctx, pid); {
		case host.Exhausted(err):
			return unlisted(err)
		case err == nil && found.command.runsMinion():
			table.Processes = append(table.Processes, found)
		}
	}
	slices.SortStableFunc(table.Processes, func(a, b Process) int { return a.Started.Compare(b.Started) })
	inheritConfigDirs(table.Processes)
	return table
}

func unlisted(err error) Table { return Table{Problem: "listing the processes: " + err.Error()} }

// inheritConfigDirs hands a SALT_CONFIG_DIR down from the supervisor,
// since the daemon writes its title over its own environment.
func inheritConfigDirs(family []Process) {
	for changed := true; changed; {
		changed = false
		for i, child := range family {
			parent, _ := child.parentIn(family)
			if child.ConfigDir == "" && parent.ConfigDir != "" && parent.command.configDir() == "" {
				family[i].ConfigDir, changed = parent.ConfigDir, true
			}
		}
	}
}
