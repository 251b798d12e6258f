package process

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	psprocess "github.com/shirou/gopsutil/v4/process"
)

// describe reads what is needed of one process. The command line itself stays here, since it may hold secrets.
func describe(ctx context.Context, pid int) (Process, error) {
	found, err := stateOf(ctx, pid)
	if err != nil {
		return Process{}, err
	}
	handle := &psprocess.Process{Pid: int32(pid)}
	args, err := argumentsOf(ctx, handle)
	if err != nil {
		return Process{}, err
	}
	found.command = parseCommand(args)
	if len(found.command) == 0 {
		return found, nil
	}
	executable, _ := handle.ExeWithContext(ctx)
	for _, program := range []string{found.command[0], found.command.script(), executable} {
		if strings.ContainsAny(program, `/\`) {
			found.Programs = append(found.Programs, absolute(ctx, handle, program))
		}
	}
	found.ConfigDir = absolute(ctx, handle, configDir(ctx, handle, found.command))
	found.Foreign = found.isForeign()
	return found, nil
}

func configDir(ctx context.Context, handle *psprocess.Process, line command) string {
	if dir := line.configDir(); dir != "" {
		return dir
	}
	environment, _ := handle.EnvironWithContext(ctx)
	for _, variable := range environment {
		if dir, ok := strings.CutPrefix(variable, "SALT_CONFIG_DIR="); ok {
			return dir
		}
	}
	return ""
}

// absolute resolves a path as the process did. Salt changes its working directory when it daemonizes,
// so this is a best effort.
func absolute(ctx context.Context, handle *psprocess.Process, path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	dir, _ := handle.CwdWithContext(ctx)
	return filepath.Join(dir, path)
}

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

// Children lists the processes that one has started, and that still run.
func Children(ctx context.Context, pid int) []Process {
	handles, _ := (&psprocess.Process{Pid: int32(pid)}).ChildrenWithContext(ctx)
	var children []Process
	for _, handle := range handles {
		if child, err := stateOf(ctx, int(handle.Pid)); err == nil {
			children = append(children, child)
		}
	}
	return children
}

// Runs tells whether the process exists and has not ended.
func Runs(ctx context.Context, pid int) bool {
	_, err := stateOf(ctx, pid)
	return err == nil
}
