package remote

import (
	"context"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/windows"
)

// sshCommand keeps Ctrl-C from ssh, so that the outcome of an action still arrives.
// One that may not ask does not get this console.
func sshCommand(ctx context.Context, argv []string, asks bool) *exec.Cmd {
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP}
	if !asks {
		cmd.SysProcAttr.CreationFlags |= windows.CREATE_NO_WINDOW
	}
	return cmd
}

const outlivesVariable = "SALTLINK_OUTLIVES_SSH"

// Outlive runs this command again outside the session's job, all of which Windows' sshd kills when the connection
// drops. It tells whether that process has done the work. If not, this one must.
func Outlive() (handedOver bool) {
	own, err := os.Executable()
	if err != nil || os.Getenv(outlivesVariable) != "" {
		return false
	}
	cmd := exec.Command(own, os.Args[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.Env = append(os.Environ(), outlivesVariable+"=1")
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_BREAKAWAY_FROM_JOB | windows.DETACHED_PROCESS}
	if cmd.Start() != nil {
		return false
	}
	_ = cmd.Wait() // it has told the client itself
	return true
}
