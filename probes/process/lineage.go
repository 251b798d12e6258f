package process

import (
	"context"
	"os"
)

// maxLineage is more than lie between a command that Salt runs and the minion's daemon.
const maxLineage = 8

// Lineage lists this process's parent, its parent, and so on.
func Lineage(ctx context.Context) []int {
	pids := []int{os.Getppid()}
	for len(pids) < maxLineage {
		p, _ := stateOf(ctx, pids[len(pids)-1]) // One that has ended may still tell its parent.
		if p.Parent <= 0 {
			break
		}
		pids = append(pids, p.Parent)
	}
	return pids
}

// Runs tells whether the process exists and has not ended.
func Runs(ctx context.Context, pid int) bool {
	_, err := stateOf(ctx, pid)
	return err == nil
}
