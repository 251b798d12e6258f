package process

import (
	"context"
	"errors"
	"os"
	"strconv"
	"strings"
	"time"

	psprocess "github.com/shirou/gopsutil/v4/process"

	"saltlink/probes/internal/host"
)

var errHidden = errors.New("the process exists and cannot be examined")

const (
	maxPIDFileSize = 64
	// pidFileSlack allows for a clock that was set after the daemon wrote its pid file.
	pidFileSlack = 5 * time.Second
)

// fromPIDFile returns the daemon that the pid file names. The file outlives a killed daemon, and
// minions with different config directories may share one, so the process must fit.
func fromPIDFile(ctx context.Context, place Place) (*Process, error) {
	pid, written, err := readPIDFile(place.PIDFile)
	if err != nil {
		return nil, err
	}
	found, err := describe(ctx, pid)
	if err != nil || len(found.command) == 0 {
		if exists, _ := psprocess.PidExistsWithContext(ctx, int32(pid)); exists && errors.Is(err, os.ErrPermission) {
			return nil, errHidden
		}
		return nil, err
	}
	fits := found.command.script() != "" && !found.isChild() && found.Started.Before(written.Add(pidFileSlack))
	if !fits || (found.ConfigDir != "" && !host.SameDir(found.ConfigDir, place.ConfigDir)) {
		return nil, os.ErrProcessDone
	}
	return &found, nil
}

func readPIDFile(path string) (int, time.Time, error) {
	info, err := os.Stat(path)
	if err != nil {
		return 0, time.Time{}, err
	}
	if !info.Mode().IsRegular() || info.Size() > maxPIDFileSize {
		return 0, time.Time{}, os.ErrInvalid
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return 0, time.Time{}, err
	}
	pid, err := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 31)
	return int(pid), info.ModTime(), err
}
