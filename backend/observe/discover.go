package observe

import (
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
	"saltlink/probes/daemon"
	"saltlink/probes/process"
	"saltlink/probes/sockets"
)

// Place is where a minion is, or would be.
type Place struct {
	ConfigDir string
	// Target has ConfigDir where a command needs -c to reach this minion, and no other.
	Target link.Target
	// Searched says where a minion was looked for.
	Searched []string
	// StateDir holds the minion's hold and the guard's pause. Empty means the platform's.
	StateDir string
}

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

// Discover returns the given config directories; else that of each running minion; else the platform's.
func Discover(ctx context.Context, configDirs ...string) []Place {
	ctx, cancel := context.WithTimeout(ctx, hostTimeout)
	defer cancel()
	sockets.WalkAhead(attach.DefaultPublishPort)
	table := scan(ctx, false)
	running := table.ConfigDirs(defaultDir())
	dirs, looked := running, config.DefaultDirs()
	switch {
	case len(configDirs) > 0:
		dirs = slices.Clone(configDirs)
		for i, dir := range dirs {
			if absolute, err := filepath.Abs(dir); err == nil {
				dirs[i] = absolute
			}
		}
		looked = dirs
	case len(dirs) == 0:
		dirs = []string{defaultDir()}
	}
	searched := []string{
		"Looked for a salt-minion process.", "Looked for a minion config in " + link.Join(looked) + ".",
	}
	if foreign, found := list.Find(table.Processes, func(p process.Process) bool { return p.Foreign }); found {
		searched = append(searched,
			fmt.Sprintf("Pid %d is a minion in a container or another network namespace: run saltlink there.",
				foreign.PID))
	}
	places := make([]Place, len(dirs))
	for i, dir := range dirs {
		others := slices.ContainsFunc(running, func(other string) bool { return other != dir })
		places[i] = Place{ConfigDir: dir, Searched: searched}
		if others || len(configDirs) > 0 && dir != defaultDir() {
			places[i].Target.ConfigDir = dir
		}
	}
	return places
}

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
func installedPrograms() []string {
	if path, err := exec.LookPath(daemon.Minion.Program); err == nil {
		return []string{path}
	}
	return nil
}
