//go:build unix

package service

import (
	"context"
	"errors"
	"os/exec"
	"strconv"
	"strings"

	"saltlink/probes/daemon"
)

func findJob(ctx context.Context, m Minion) (Service, error) {
	output, err := run(ctx, "launchctl", "list")
	if errors.Is(err, exec.ErrNotFound) {
		err = ErrNoManager
	}
	if err != nil {
		return Service{}, err
	}
	for line := range strings.Lines(output) {
		fields := strings.Fields(line)
		if len(fields) != 3 {
			continue
		}
		pid, _ := strconv.Atoi(fields[0])
		label := fields[2]
		if m.is(pid) || m.PID == 0 && label == daemon.Minion.Label && readsDir(m.ConfigDir, nil, nil) {
			return byCommand("launchd", label, "launchctl", "kickstart", "-k", "system/"+label), nil
		}
	}
	return Service{}, notManaged(m, "launchd")
}
