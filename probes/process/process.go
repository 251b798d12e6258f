// Package process finds the minions, proxies and syndics of this host, and tells each from its supervisor and its jobs.
package process

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"runtime"
	"slices"
	"time"

	"saltlink/internal/list"
	"saltlink/probes/daemon"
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
	Programs    []string           `json:"programs,omitempty"`
	Description daemon.Description `json:"description,omitzero"`

	command command
	// adopted marks a nameless process that a daemon or its supervisor has started.
	adopted bool
}

// Minion is what was found for one config directory.
type Minion struct {
	// Daemon runs the loop and owns the link. It is nil when none was found.
	Daemon *Process `json:"daemon"`
	// Prepared is when it wrote its pid file, having read its config. It is zero when that is not known.
	Prepared time.Time `json:"prepared,omitzero"`
	// Supervisor is the pid of the process that restarts the daemon, or 0.
	Supervisor int   `json:"supervisor,omitempty"`
	Jobs       []int `json:"jobs,omitempty"`
	// Twins are other daemons with the same config directory.
	// Only a title tells one from a job that has outlived its daemon.
	Twins []int `json:"twins,omitempty"`
	// Denied tells that a daemon may run where this user cannot see it.
	Denied bool `json:"denied,omitempty"`
	// Problem says why it cannot be told whether a daemon runs.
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

// ConfigDirs lists the directories of the daemons that run on this host, and not in its containers.
func (t Table) ConfigDirs(defaultDir string) []string {
	var dirs []string
	for _, p := range t.Running(defaultDir) {
		if !p.Foreign && !slices.ContainsFunc(dirs, func(seen string) bool { return host.SameDir(seen, p.ConfigDir) }) {
			dirs = append(dirs, p.ConfigDir)
		}
	}
	slices.Sort(dirs)
	return dirs
}

// Running lists the first process of each daemon's family, with its ConfigDir filled in.
func (t Table) Running(defaultDir string) []Process {
	var first []Process
	for _, p := range t.Processes {
		p.ConfigDir = p.dir(defaultDir)
		if parent, found := p.parentIn(t.Processes); !p.isChild() &&
			(!found || !parent.belongsTo(Place{ConfigDir: p.ConfigDir, DefaultDir: defaultDir,
				Instance: p.Description.Instance})) {
			first = append(first, p)
		}
	}
	return first
}

// In tells whether a process that Running has listed has that config directory.
func (p Process) In(dir string) bool { return host.SameDir(p.ConfigDir, dir) }

func (p Process) belongsTo(place Place) bool {
	return p.Description.Instance == place.Instance && host.SameDir(p.dir(place.DefaultDir), place.ConfigDir)
}

// Place says where a minion keeps its files.
type Place struct {
	ConfigDir string
	// DefaultDir is that of a process that was given none.
	DefaultDir string
	PIDFile    string
	Instance   daemon.Instance
}

// Minion finds the daemon of a config directory: the one that its pid file names,
// else by the shape of the process tree.
func (t Table) Minion(ctx context.Context, place Place) Minion {
	family := list.Where(t.Processes, func(p Process) bool { return p.belongsTo(place) })
	own, prepared, err := t.fromPIDFile(ctx, place)
	if own == nil {
		family = slices.DeleteFunc(family, func(p Process) bool { return p.Foreign && !p.Sees(place.ConfigDir) })
		own = fromTree(family)
	}
	if own == nil {
		minion := Minion{Problem: t.Problem, Denied: t.Denied || errors.Is(err, errHidden)}
		if host.Exhausted(err) || errors.Is(err, errUnknown) {
			minion.Problem = err.Error()
		}
		supervisor, _ := list.Find(family, func(p Process) bool { return !p.isChild() })
		minion.Supervisor = supervisor.PID
		return minion
	}
	minion := Minion{Daemon: own, Prepared: prepared}
	for _, p := range family {
		switch {
		case p.PID == own.Parent:
			minion.Supervisor = p.PID
		case p.Parent == own.PID:
			minion.Jobs = append(minion.Jobs, p.PID)
		case p.PID != own.PID && p.Foreign == own.Foreign && !p.isChild() &&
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
	return runtime.GOOS == "windows" || p.Description.Kind() == daemon.Syndic ||
		p.command.has("--disable-keepalive", "-d", "--daemon") ||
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
