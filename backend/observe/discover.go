package observe

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"saltlink/backend/attach"
	"saltlink/backend/link"
	"saltlink/internal/list"
	"saltlink/probes/config"
	"saltlink/probes/container"
	"saltlink/probes/daemon"
	"saltlink/probes/process"
	"saltlink/probes/sockets"
)

// Place is where a minion is, or would be.
type Place struct {
	ConfigDir string
	Daemon    daemon.Description
	// Container is 0, or a process of the container in which ConfigDir is to be discovered. An Observer cannot do that.
	Container int
	// Target has what a command needs to reach this minion, and no other.
	Target link.Target
	// Searched says where a minion was looked for.
	Searched []string
	// StateDir holds the minion's hold and the guard's pause. Empty means the platform's.
	StateDir string
}

// Name is the value of -c that leads to this minion, before any other.
func (p Place) Name() string { return cmp.Or(p.Target.Name, p.ConfigDir) }

// latest lets the minions of this host share one listing of its processes.
var latest struct {
	sync.Mutex
	table process.Table
	took  time.Duration
}

// scan returns a listing begun after this call. With reuse an older one will do, and the older the more it cost.
func scan(ctx context.Context, reuse bool) process.Table {
	since := time.Now()
	latest.Lock()
	defer latest.Unlock()
	if reuse {
		since = since.Add(-max(time.Second, 100*latest.took))
	}
	if begun := time.Now(); !latest.table.At.After(since) {
		latest.table = process.Scan(ctx)
		latest.took = time.Since(begun)
	}
	return latest.table
}

// Discover returns the daemons that the values of -c name. Without any it takes the config directory of each running
// one; else the platform's; else, if that holds no config, this host's containers.
// The first daemon of each name comes before all others, so that names lead to the same places again.
func Discover(ctx context.Context, configDirs ...string) []Place {
	ctx, cancel := context.WithTimeout(ctx, hostTimeout)
	defer cancel()
	sockets.WalkAhead(attach.DefaultPublishPort)
	table := scan(ctx, false)
	all, running := runningOf(table), table.ConfigDirs(defaultDir())
	names, searched := running, all.searched(config.DefaultDirs())
	switch {
	case len(configDirs) > 0:
		names = list.Map(configDirs, func(name string) string {
			absolute, _ := filepath.Abs(name)
			return cmp.Or(absolute, name)
		})
		searched = all.searched(names)
	case len(names) == 0:
		dir, found := list.Find([]string{defaultDir(), daemon.BundleDir}, isConfigured)
		if !found {
			if !container.OnHost() {
				all.foreign = nil // They are the host's containers, even those whose directory has the default name.
			}
			if inside := containersOf(all.foreign); len(inside) > 0 {
				return inside
			}
		}
		names = []string{cmp.Or(dir, defaultDir())}
	}
	var first, rest []Place
	for _, name := range names {
		places := all.at(name)
		for i := range places {
			p := &places[i]
			others := slices.ContainsFunc(running, func(other string) bool { return other != p.ConfigDir })
			if p.Searched = searched; others || len(configDirs) > 0 && p.ConfigDir != defaultDir() {
				p.Target.ConfigDir = p.ConfigDir
			}
		}
		first, rest = append(first, places[0]), append(rest, places[1:]...)
	}
	return append(first, rest...)
}

func (r daemons) searched(dirs []string) []string {
	searched := []string{
		"Looked for a salt-minion process.", "Looked for a minion config in " + link.Join(dirs) + ".",
	}
	if len(r.foreign) > 0 {
		p := r.foreign[0]
		searched = append(searched, fmt.Sprintf(
			"Pid %d is a minion in a container or another network namespace: as root, add -c %s.",
			p.PID, link.ShellWord(container.Root(p.PID)+p.ConfigDir)))
	}
	return searched
}

func isConfigured(dir string) bool { return config.Load(dir, config.Installation{}).Found }

func defaultDir() string {
	dirs := config.DefaultDirs()
	for _, dir := range dirs {
		if _, err := os.Stat(dir); !os.IsNotExist(err) {
			return dir
		}
	}
	return dirs[0]
}

// installedPrograms is where to look for Salt when no daemon shows the way.
func installedPrograms(dir string) []string {
	program := daemon.Minion.Program
	if dir == daemon.BundleDir {
		return []string{"/usr/lib/" + daemon.Bundle + "/bin/" + program}
	}
	if path, err := exec.LookPath(program); err == nil {
		return []string{path}
	}
	return nil
}
