package process

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"

	psprocess "github.com/shirou/gopsutil/v4/process"

	"saltlink/internal/list"
	"saltlink/probes/config"
	"saltlink/probes/daemon"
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
	if !found.command.mayBeSalt() {
		return found, nil
	}
	executable, _ := handle.ExeWithContext(ctx)
	for _, program := range []string{found.command[0], found.command.script(), executable} {
		if strings.ContainsAny(program, `/\`) {
			found.Programs = append(found.Programs, absolute(ctx, handle, program))
		}
	}
	line, dir := found.command, found.command.configDir()
	found.Description = daemon.Description{
		Instance:     line.instance(),
		LogFile:      absolute(ctx, handle, line.option("", "--log-file", "--log-file")),
		LogLevel:     line.option("-l", "--log-l", "--log-level"),
		LogFileLevel: line.option("", "--log-file-", "--log-file-level"),
		PIDFile:      absolute(ctx, handle, line.option("", "--pi", "--pid-file")),
	}
	environment, _ := handle.EnvironWithContext(ctx)
	dir = cmp.Or(dir, valueOf(environment, "SALT_CONFIG_DIR"))
	// Salt heeds the variable only with its default directory.
	if variable := line.instance().Kind().ConfigVariable; variable != "" && (dir == "" || dir == usualDir()) {
		found.Description.MainFile = absolute(ctx, handle, valueOf(environment, variable))
		if filepath.Dir(found.Description.MainFile) == usualDir() &&
			filepath.Base(found.Description.MainFile) == line.instance().Kind().Role {
			found.Description.MainFile = ""
		}
	}
	found.ConfigDir = absolute(ctx, handle, dir)
	return found, nil
}

func usualDir() string { return config.DefaultDirs()[0] }

func valueOf(environment []string, name string) string {
	variable, _ := list.Find(environment, func(variable string) bool { return strings.HasPrefix(variable, name+"=") })
	return strings.TrimPrefix(variable, name+"=")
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
