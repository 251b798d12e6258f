package process

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	psprocess "github.com/shirou/gopsutil/v4/process"

	"saltlink/internal/list"
	"saltlink/probes/internal/host"
)

var (
	errHidden  = errors.New("the process exists and cannot be examined")
	errUnknown = errors.New("its command line is not one that saltlink knows of Salt")
)

const (
	maxPIDFileSize = 64
	// pidFileSlack allows for a clock that was set after the daemon wrote its pid file.
	pidFileSlack = 5 * time.Second
)

// fromPIDFile returns the daemon that the pid file names. The file outlives a killed daemon, and
// minions with different config directories may share one, so the process must fit.
func (t Table) fromPIDFile(ctx context.Context, place Place) (_ *Process, written time.Time, err error) {
	pid, written, err := readPIDFile(place.PIDFile)
	if err != nil {
		return nil, time.Time{}, err
	}
	found, err := describe(ctx, pid)
	if err != nil || len(found.command) == 0 {
		if exists, _ := psprocess.PidExistsWithContext(ctx, int32(pid)); exists && errors.Is(err, os.ErrPermission) {
			err = errHidden
		}
		return nil, time.Time{}, err
	}
	if listed, ok := list.Find(t.Processes, func(p Process) bool { return p.PID == pid }); ok {
		found.ConfigDir, found.Description, found.Programs = listed.ConfigDir, listed.Description, listed.Programs
		found.adopted = listed.adopted
	}
	found.Foreign = found.isForeign()
	// An orphan that has lost its arguments can only be told by the file.
	if found.command.nameless() && !found.adopted {
		found.Description.Instance = place.Instance
	}
	switch {
	case found.isChild() || !found.Started.Before(written.Add(pidFileSlack)):
	case !found.command.mayBeSalt():
		// It ran when the file was written, so it has not merely been given a dead daemon's pid.
		if found.Started.Before(written) {
			return nil, time.Time{}, fmt.Errorf("%s names pid %d, which runs, and %w", place.PIDFile, pid, errUnknown)
		}
	case found.Description.Instance == place.Instance &&
		(found.ConfigDir == "" || host.SameDir(found.ConfigDir, place.ConfigDir)):
		return &found, written, nil
	}
	return nil, time.Time{}, os.ErrProcessDone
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

// InPIDFile returns the process that wrote the file and still runs, or 0.
func InPIDFile(ctx context.Context, path string) int {
	pid, written, err := readPIDFile(path)
	if err != nil {
		return 0
	}
	if found, err := stateOf(ctx, pid); err != nil || found.Started.After(written.Add(pidFileSlack)) {
		return 0
	}
	return pid
}
