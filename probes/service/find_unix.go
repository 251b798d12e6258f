//go:build unix

package service

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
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
