//go:build linux

package hard

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

// systemctl stands in for a service manager that stops, prints and starts in the caller's own child, as an init script
// does.
const systemctl = `#!/bin/sh -e
here=$(dirname "$0")
order() { echo "$1" >"$here/orders"; read -r _ <"$here/done"; }
case $1 in
show) echo "MainPID=$(cat "$here/pid")" ;;
restart)
	order stop
	echo "Starting the minion"
	echo "A warning" >&2
	order start
	;;
esac
`

// service runs the minion for the stand-in systemctl.
type service struct {
	starts  atomic.Int32
	stopped atomic.Bool
}

// asService puts the stand-in first on the PATH of this process, which is the test's own.
func (r *rig) asService() *service {
	dir, s := r.TempDir(), new(service)
	must(r.T, os.WriteFile(filepath.Join(dir, "systemctl"), []byte(systemctl), 0o700))
	must(r.T, os.Symlink(r.options().PIDFile, filepath.Join(dir, "pid")))
	r.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	// Holding both ends keeps a pipe from ending with each caller.
	pipe := func(name string) *os.File {
		must(r.T, syscall.Mkfifo(filepath.Join(dir, name), 0o600))
		file, err := os.OpenFile(filepath.Join(dir, name), os.O_RDWR, 0)
		must(r.T, err)
		r.Cleanup(func() { _ = file.Close() })
		return file
	}
	orders, done := bufio.NewScanner(pipe("orders")), pipe("done")
	go func() {
		for orders.Scan() {
			if orders.Text() == "stop" {
				r.minion.Kill()
				s.stopped.Store(true)
			} else if r.minion.Start() == nil {
				s.starts.Add(1)
				s.stopped.Store(false)
			}
			fmt.Fprintln(done)
		}
	}()
	return s
}

// restart is a restart, after which the minion must run and answer, whether or not it took effect.
func (r *rig) restart() action {
	s := r.asService()
	return action{[]string{"restart", "--yes", "--accept", "restart"}, func() func() bool {
		before := s.starts.Load()
		return func() bool {
			if s.stopped.Load() {
				r.Fatal("the minion was left stopped")
			}
			r.master()
			return s.starts.Load() > before
		}
	}}
}

func TestNoRestartLoadsAConfigThatWouldStrandTheMinion(t *testing.T) {
	isolated(t, func() {
		r := onStandIns(t, calm)
		restart := r.restart()
		restarted := restart.begin()
		text, err := os.ReadFile(filepath.Join(r.configDir, "minion"))
		must(t, err)
		port := r.options().PublishPort
		r.write("minion", strings.Replace(string(text), fmt.Sprint("publish_port: ", port),
			fmt.Sprint("publish_port: ", port+2), 1))
		// A daemon's start is known only to a tick, which an edit this prompt may not be later than.
		must(t, os.Chtimes(filepath.Join(r.configDir, "minion"), time.Time{}, time.Now().Add(time.Second)))
		r.wantRefusal(restart.args, "would subscribe")

		r.want(r.act("fix", "alive-check-wrong-port", "--yes"), 0)
		r.want(r.act("fix", "alive-check-wrong-port", "--undo", "--yes", "--accept", "restart"), 0, "was not restarted",
			"would subscribe")
		if restarted() {
			t.Fatal("the minion was restarted")
		}
		if r.want(r.act("fix", "alive-check-wrong-port", "--yes", "--accept", "restart"), 0); !restarted() {
			t.Error("the minion was not restarted with the cure")
		}
	})
}
