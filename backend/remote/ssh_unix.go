//go:build unix

package remote

import (
	"context"
	"os/exec"
	"syscall"
)

// sshCommand keeps Ctrl-C from ssh, so that the outcome of an action still arrives.
// One that may not ask gets no terminal at all.
func sshCommand(ctx context.Context, argv []string, asks bool) *exec.Cmd {
	if asks {
		argv = append([]string{"/bin/sh", "-c", `trap '' INT; exec "$@"`, "sh"}, argv...)
	}
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: !asks}
	cmd.Cancel = func() error {
		if asks {
			return cmd.Process.Signal(syscall.SIGTERM) // it puts the terminal's echo back
		}
		return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) // with the way to a jump host
	}
	return cmd
}

// Outlive has nothing to do here: an sshd does not end the command of a session without a terminal.
func Outlive() (handedOver bool) { return false }
