//go:build linux

package remote

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"saltlink/backend/remote"
	"saltlink/e2e/lab"
)

// cutAtFirstStep returns flags for an ssh that is killed when an action tells its first step.
func (r *rig) cutAtFirstStep() []string {
	r.write("cut", fmt.Sprintf(`exec ssh -F %s "$@" > >(sed -u '/"step":/q'; kill -KILL $$)`, r.path("ssh_config")))
	return []string{"--ssh", "bash " + r.path("cut")}
}

// signalSSH sends the signal to the ssh that a running saltlink has started.
func (r *rig) signalSSH(saltlink *exec.Cmd, signal syscall.Signal) {
	r.t.Helper()
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", saltlink.Process.Pid))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			if name, _ := os.ReadFile("/proc/" + child + "/comm"); string(name) == "ssh\n" {
				pid, _ := strconv.Atoi(child)
				r.must(syscall.Kill(pid, signal))
				return
			}
		}
	}
	r.t.Fatal("saltlink runs no ssh")
}

// farSides lists the processes that run from one of the rig's caches.
func (r *rig) farSides() (pids []string) {
	lines, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, path := range lines {
		if line, _ := os.ReadFile(path); strings.HasPrefix(string(line), r.dir+"/home/") &&
			strings.Contains(string(line), remote.FarCommand) {
			pids = append(pids, filepath.Base(filepath.Dir(path)))
		}
	}
	return pids
}

func (r *rig) waitFarSidesGone() {
	r.t.Helper()
	lab.Eventually(r.t, "the far side to exit", func() bool { return len(r.farSides()) == 0 })
}
