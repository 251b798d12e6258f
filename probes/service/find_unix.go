//go:build unix

package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"saltlink/probes/daemon"
)

func find(ctx context.Context, m Minion) (Service, error) {
	for _, manager := range []func(context.Context, Minion) (Service, error){findUnit, findJob, findScript} {
		if s, err := manager(ctx, m); !errors.Is(err, ErrNoManager) {
			return s, err
		}
	}
	return Service{}, ErrNoManager
}

func byCommand(manager, name string, command ...string) Service {
	return Service{
		manager, name, strings.Join(command, " "),
		func(ctx context.Context) error { return runInto(ctx, nil, command) },
	}
}

func run(ctx context.Context, command ...string) (string, error) {
	var output strings.Builder
	err := runInto(ctx, &output, command)
	return output.String(), err
}

// runInto gives the command no pipe unless its output is wanted.
// Were saltlink killed, an init script would die of its next line to one, between the stop and the start.
func runInto(ctx context.Context, output io.Writer, command []string) error {
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Stdout = output
	complaint, err := os.CreateTemp("", "saltlink-")
	if err == nil {
		defer complaint.Close()
		cmd.Stderr, _ = complaint, os.Remove(complaint.Name())
	}
	// In a session of its own, neither it nor a daemon that it starts ends with our terminal.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	// Such a daemon may keep the pipes open.
	cmd.WaitDelay = time.Second
	err = cmd.Run()
	if err == nil || errors.Is(err, exec.ErrWaitDelay) {
		return nil
	}
	if ctx.Err() != nil {
		err = ctx.Err()
	}
	start, _ := io.ReadAll(io.NewSectionReader(complaint, 0, 4096)) // Without the file there is only the exit status.
	if said := strings.Join(strings.Fields(string(start)), " "); said != "" {
		err = fmt.Errorf("%w: %.300s", err, said)
	}
	return fmt.Errorf("%s: %w", strings.Join(command[:2], " "), err)
}

func (m Minion) is(pid int) bool { return pid > 0 && (pid == m.PID || pid == m.Supervisor) }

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
		if m.is(pid) || m.PID == 0 && label == daemon.Minion.Label && m.startedBy(nil, nil) {
			return byCommand("launchd", label, "launchctl", "kickstart", "-k", "system/"+label), nil
		}
	}
	return Service{}, notManaged(m, "launchd")
}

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
		if !m.startedBy(nil, nil) || m.PID != 0 && !detached(ctx, cmp.Or(m.Supervisor, m.PID)) {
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
