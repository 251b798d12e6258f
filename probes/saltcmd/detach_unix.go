//go:build unix

package saltcmd

import (
	"os/exec"
	"syscall"
)

// Detach keeps a command from the signals that end its parent: a terminal's Ctrl-C, or the end of a Salt job.
func Detach(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} }
