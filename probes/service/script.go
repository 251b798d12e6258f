//go:build unix

package service

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/shirou/gopsutil/v4/process"

	"saltlink/probes/daemon"
)

type script struct{ manager, program, path string }

var scripts = []script{
	{"OpenRC", "rc-service", "/etc/init.d/" + daemon.Minion.Program},
	{"init", "service", "/etc/init.d/" + daemon.Minion.Program},
	{"rc", "service", "/usr/local/etc/rc.d/" + daemon.Minion.RCScript},
}

func findScript(ctx context.Context, m Minion) (Service, error) { return findScriptIn(ctx, m, scripts) }

// findScriptIn takes a script for the minion's only if that has the default config, since a script cannot be asked.
func findScriptIn(ctx context.Context, m Minion, scripts []script) (Service, error) {
	for _, s := range scripts {
		if _, err := os.Stat(s.path); err != nil {
			continue
		}
		if _, err := exec.LookPath(s.program); err != nil {
			continue
		}
		if !readsDir(m.ConfigDir, nil, nil) || m.PID != 0 && !detached(ctx, cmp.Or(m.Supervisor, m.PID)) {
			return Service{}, notManaged(m, s.manager)
		}
		name := filepath.Base(s.path)
		return byCommand(s.manager, name, s.program, name, "restart"), nil
	}
	return Service{}, ErrNoManager
}

// detached tells a daemon from a minion that runs under somebody's shell.
func detached(ctx context.Context, pid int) bool {
	parent, err := (&process.Process{Pid: int32(pid)}).ParentWithContext(ctx)
	if err != nil {
		return false
	}
	name, _ := parent.NameWithContext(ctx)
	return parent.Pid == 1 || name == "supervise-daemon"
}
