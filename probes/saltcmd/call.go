package saltcmd

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"time"
)

// Caller is the `salt-call` command of one minion.
type Caller struct {
	// Beside are paths of the daemon's own programs, near which salt-call is looked for before the PATH.
	Beside    []string
	ConfigDir string
}

// Fire signs in at the master, which need not be the one that the daemon is on, and puts an event on its bus.
func (c Caller) Fire(ctx context.Context, master, tag, data string) error {
	cmd := exec.CommandContext(ctx, c.program(), "--config-dir="+c.ConfigDir, "--master="+master,
		"--log-file-level=quiet", "--retcode-passthrough", "event.fire_master", data, tag)
	var complained remark
	stderr := &lines{each: complained.note}
	cmd.Stderr, cmd.WaitDelay = stderr, time.Second
	if err := cmd.Run(); err != nil {
		stderr.flush()
		return fmt.Errorf("salt-call: %s", cmp.Or(string(complained), err.Error()))
	}
	return nil
}

// program also looks one folder up, where Salt for Windows keeps its commands above the interpreter.
func (c Caller) program() string {
	for _, up := range []string{".", ".."} {
		for _, program := range c.Beside {
			if path, err := exec.LookPath(filepath.Join(filepath.Dir(program), up, "salt-call")); err == nil {
				return path
			}
		}
	}
	return "salt-call"
}
