//go:build linux

package lab

import (
	"bufio"
	_ "embed"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"
)

// More labs than this starve each other on two cores.
const slots = 2

//go:embed reaper.sh
var reaperScript string

// occupySlot names the lab after a free slot, and hands the slot to a reaper that outlives a killed test run.
func (l *Lab) occupySlot() {
	slot, lock := l.lockSlot()
	defer lock.Close()
	prefix := fmt.Sprintf("saltlab%d-", slot)

	reaper := exec.Command("sh", "-c", reaperScript, "reaper", prefix)
	reaper.ExtraFiles = []*os.File{lock}
	reaper.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	lifeline, err := reaper.StdinPipe()
	l.must(err)
	progress, err := reaper.StdoutPipe()
	l.must(err)
	l.must(reaper.Start())
	l.t.Cleanup(func() {
		_ = lifeline.Close()
		l.must(reaper.Wait())
	})
	_, err = bufio.NewReader(progress).ReadString('\n')
	l.must(err)

	// Not TMPDIR: Salt's socket paths must stay short, and an ordinary user must be able to reach the lab.
	l.name = fmt.Sprintf("%s%04x", prefix, rand.N(1<<16))
	l.Dir = filepath.Join("/tmp", l.name)
	l.must(os.Mkdir(l.Dir, 0o755))
}

// lockSlot queues behind earlier comers, so that a long run of tests cannot keep a slot to itself.
func (l *Lab) lockSlot() (int, *os.File) {
	queue := l.openLock("queue")
	defer queue.Close()
	l.must(syscall.Flock(int(queue.Fd()), syscall.LOCK_EX))
	for {
		for slot := range slots {
			lock := l.openLock(fmt.Sprint(slot))
			if syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil {
				return slot, lock
			}
			_ = lock.Close()
		}
		time.Sleep(pollInterval)
	}
}

func (l *Lab) openLock(name string) *os.File {
	file, err := os.OpenFile("/run/saltlab-"+name+".lock", os.O_CREATE|os.O_RDWR, 0o600)
	l.must(err)
	return file
}
