// Package process finds the salt-minion daemons of this host, and tells each from its supervisor and its jobs.
package process

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	psprocess "github.com/shirou/gopsutil/v4/process"

	"saltlink/internal/list"
	"saltlink/probes/internal/host"
)

// Process is a process that runs salt-minion's code.
type Process struct {
	PID     int       `json:"pid"`
	Parent  int       `json:"parent"`
	Started time.Time `json:"started"`
	// Stopped tells that a signal or a debugger has suspended it.
	Stopped bool `json:"stopped,omitempty"`
	// ConfigDir is empty when the process was given none, and so uses the platform's.
	ConfigDir string `json:"config_dir,omitempty"`
	// Foreign tells that it lives in another network namespace or container,
	// where this program sees nothing of its link.
	Foreign bool `json:"foreign,omitempty"`
	// Programs are the paths of its interpreter, script and executable, as far as they are known.
	Programs []string `json:"programs,omitempty"`

	command command
}

// Minion is what was found for one config directory.
type Minion struct {
	// Daemon runs the loop and owns the link. It is nil when none was found.
	Daemon *Process `json:"daemon"`
	// Supervisor is the pid of the process that restarts the daemon, or 0.
	Supervisor int   `json:"supervisor,omitempty"`
	Jobs       []int `json:"jobs,omitempty"`
	// Twins are other daemons with the same config directory.
	// Only a title tells one from a job that has outlived its daemon.
	Twins []int `json:"twins,omitempty"`
	// Denied tells that a daemon may run where this user cannot see it.
	Denied bool `json:"denied,omitempty"`
	// Problem says why processes could not be listed.
	Problem string `json:"problem,omitempty"`
}

// Table is the processes of every minion on the host.
type Table struct {
	At        time.Time
	Processes []Process
	// Denied tells that the processes of other users are hidden.
	Denied  bool
	Problem string
}

// ConfigDirs lists the directories of the minions that run on this host, and not in its containers.
func (t Table) ConfigDirs(defaultDir string) []string {
	var dirs []string
	for _, p := range t.Processes {
		dir := p.dir(defaultDir)
		if !p.Foreign && !p.isChild() &&
			!slices.ContainsFunc(dirs, func(seen string) bool { return host.SameDir(seen, dir) }) {
			dirs = append(dirs, dir)
		}
	}
	slices.Sort(dirs)
	return dirs
}

// Place says where a minion keeps its files.
type Place struct {
	ConfigDir string
	// DefaultDir is that of a process that was given none.
	DefaultDir string
	PIDFile    string
}

// Minion finds the daemon of a config directory: the one that its pid file names,
// else by the shape of the process tree.
func (t Table) Minion(ctx context.Context, place Place) Minion {
	family := list.Where(t.Processes, func(p Process) bool {
		return host.SameDir(p.dir(place.DefaultDir), place.ConfigDir)
	})
	daemon, err := fromPIDFile(ctx, place)
	if daemon == nil {
		family = slices.DeleteFunc(family, func(p Process) bool { return p.Foreign && !p.sees(place.ConfigDir) })
		daemon = fromTree(family)
	}
	if daemon == nil {
		minion := Minion{Problem: t.Problem, Denied: t.Denied || errors.Is(err, errHidden)}
		if host.Exhausted(err) {
			minion.Problem = err.Error()
		}
		supervisor, _ := list.Find(family, func(p Process) bool { return !p.isChild() })
		minion.Supervisor = supervisor.PID
		return minion
	}
	minion := Minion{Daemon: daemon}
	for _, p := range family {
		switch {
		case p.PID == daemon.Parent:
			minion.Supervisor = p.PID
		case p.Parent == daemon.PID:
			minion.Jobs = append(minion.Jobs, p.PID)
		case p.PID != daemon.PID && p.Foreign == daemon.Foreign && !p.isChild() &&
			slices.Contains(p.command, loopTitle):
			minion.Twins = append(minion.Twins, p.PID)
		}
	}
	return minion
}

// fromTree picks the oldest process that is a daemon by its title or by its place under a supervisor.
func fromTree(family []Process) *Process {
	for _, p := range family {
		parent, hasParent := p.parentIn(family)
		_, hasGrandparent := parent.parentIn(family)
		supervised := hasParent && !hasGrandparent && !parent.unsupervised() && !parent.isChild()
		if !p.isChild() && (supervised || !hasParent && p.unsupervised()) {
			return &p
		}
	}
	return nil
}

func (p Process) parentIn(family []Process) (Process, bool) {
	return list.Find(family, func(other Process) bool { return other.PID == p.Parent })
}

// unsupervised tells whether a process with no salt-minion parent is the daemon and not a supervisor.
func (p Process) unsupervised() bool {
	return runtime.GOOS == "windows" || p.command.has("--disable-keepalive", "-d", "--daemon") ||
		slices.ContainsFunc(p.command, daemonTitle.MatchString)
}

func (p Process) isChild() bool { return slices.ContainsFunc(p.command, childTitle.MatchString) }

func (p Process) dir(defaultDir string) string { return cmp.Or(p.ConfigDir, defaultDir) }

// Refresh looks at the process again. It returns false when the process has ended.
func (p Process) Refresh(ctx context.Context) (Process, bool) {
	now, err := stateOf(ctx, p.PID)
	if err != nil {
		return p, errors.Is(err, fs.ErrPermission) || host.Exhausted(err)
	}
	p.Stopped = now.Stopped
	// Windows gives a pid away at once. Elsewhere that takes long, and a start time moves with the clock.
	reused := runtime.GOOS == "windows" && now.Started.Sub(p.Started).Abs() > time.Second
	return p, !reused
}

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
