//go:build linux

package lab

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

const doomedVariable = "SALTLINK_DOOMED_OWNER"

func TestAKilledOwnerLeavesNothingBehind(t *testing.T) {
	if os.Getenv(doomedVariable) != "" {
		l := Start(t, Spec{Masters: Masters(1)})
		l.Minion.Freeze()
		if routes := l.Minion.Host.Run("ip", "route", "show", "default"); routes != "" {
			t.Fatalf("the lab has a way out: %s", routes)
		}
		fmt.Println(l.name, l.Masters[0].current.Load().Process.Pid, l.Minion.current.Load().Process.Pid)
		l.must(syscall.Kill(os.Getpid(), syscall.SIGKILL))
	}
	needTools(t)
	Venv(t, Newest)

	owner := exec.Command(os.Args[0], "-test.run", t.Name())
	owner.Env = append(os.Environ(), doomedVariable+"=1")
	output, _ := owner.Output() // It ends by a signal.
	var name string
	var master, minion int
	if _, err := fmt.Fscan(bytes.NewReader(output), &name, &master, &minion); err != nil ||
		!strings.HasPrefix(name, "saltlab") {
		t.Fatalf("the owner started no lab: %s", output)
	}

	Eventually(t, "the daemons are gone", func() bool { return !groupLives(master) && !groupLives(minion) })
	for _, dir := range []string{"/run/netns", "/etc/netns", "/tmp"} {
		Eventually(t, dir+" is clean", func() bool {
			left, err := filepath.Glob(filepath.Join(dir, name+"*"))
			return err == nil && len(left) == 0
		})
	}
}
