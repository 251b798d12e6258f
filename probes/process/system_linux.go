package process

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	psprocess "github.com/shirou/gopsutil/v4/process"
	"golang.org/x/sys/unix"

	"saltlink/probes/internal/host"
)

// clockTick is the unit of /proc's times on every architecture that Go supports.
const clockTick = 10 * time.Millisecond

func procPath(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

// A host may have thousands of processes. A few readers take turns at listing a share,
// so that none waits for the whole list.
const (
	shareSize  = 64
	maxReaders = 4
)

func candidates(context.Context) ([]int, error) {
	proc, err := os.Open("/proc")
	if err != nil {
		return nil, err
	}
	defer proc.Close()
	count := min(runtime.GOMAXPROCS(0), maxReaders)
	found, failures := make([][]int, count), make([]error, count)
	var readers sync.WaitGroup
	for i := range count {
		readers.Go(func() { found[i], failures[i] = mentionMinion(proc) })
	}
	readers.Wait()
	return slices.Sorted(slices.Values(slices.Concat(found...))), cmp.Or(failures...)
}

// mentionMinion takes shares until none is left. It reads only the start of each command line, with one buffer.
func mentionMinion(proc *os.File) (pids []int, err error) {
	start, dir := make([]byte, 1024), int(proc.Fd())
	for {
		names, err := proc.Readdirnames(shareSize)
		if errors.Is(err, io.EOF) {
			return pids, nil
		}
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			pid, err := strconv.Atoi(name)
			if err != nil {
				continue
			}
			length, err := readStart(dir, name+"/cmdline", start)
			if host.Exhausted(err) {
				return nil, err
			}
			if err == nil && mentionsSalt(start[:length]) {
				pids = append(pids, pid)
			}
		}
	}
}

func readStart(dir int, name string, into []byte) (int, error) {
	fd, err := unix.Openat(dir, name, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	defer unix.Close(fd)
	return unix.Read(fd, into)
}

func argumentsOf(ctx context.Context, handle *psprocess.Process) ([]string, error) {
	return handle.CmdlineSliceWithContext(ctx)
}

// stateOf reads /proc itself because gopsutil rounds the start time to the second of the boot.
func stateOf(_ context.Context, pid int) (Process, error) {
	text, err := os.ReadFile(procPath(pid, "stat"))
	if errors.Is(err, fs.ErrNotExist) && errors.Is(unix.Kill(pid, 0), unix.EPERM) {
		err = fs.ErrPermission
	}
	if err != nil {
		return Process{}, err
	}
	fields := strings.Fields(string(text[bytes.LastIndexByte(text, ')')+1:]))
	if len(fields) < 20 {
		return Process{}, fmt.Errorf("process %d has a short stat line", pid)
	}
	parent, _ := strconv.Atoi(fields[1])
	ticks, _ := strconv.ParseInt(fields[19], 10, 64)
	var uptime unix.Timespec
	err = unix.ClockGettime(unix.CLOCK_BOOTTIME, &uptime)
	started := time.Now().Add(time.Duration(ticks)*clockTick - time.Duration(uptime.Nano())).Round(clockTick)
	if fields[0] == "Z" || fields[0] == "X" {
		err = os.ErrProcessDone
	}
	return Process{PID: pid, Parent: parent, Started: started, Stopped: strings.EqualFold(fields[0], "T")}, err
}

// othersHidden detects /proc mounted with hidepid.
func othersHidden() bool {
	_, err := os.ReadFile("/proc/1/stat")
	return err != nil
}

// isForeign compares a file under net, which each namespace has its own of, since the namespace's link needs rights.
func (p Process) isForeign() bool {
	theirs := procPath(p.PID, "net/dev")
	if _, err := os.Stat(theirs); err != nil {
		return false
	}
	mine, mineErr := os.Readlink("/proc/self/ns/net")
	if space, err := os.Readlink(procPath(p.PID, "ns/net")); err == nil && mineErr == nil {
		return space != mine || !p.Sees(p.dir("/etc/salt"))
	}
	return !host.SameFile(theirs, "/proc/self/net/dev")
}

// hasLeft tells that the process is ending and has lost its namespaces, so that it would pass for this host's own.
func (p Process) hasLeft() bool {
	_, own := os.Stat("/proc/self/net/dev")
	_, err := os.Stat(procPath(p.PID, "net/dev"))
	return own == nil && errors.Is(err, fs.ErrNotExist)
}

// Sees tells whether the directory is the same one for the process as for this program, as it is not in a container.
func (p Process) Sees(dir string) bool {
	theirs := procPath(p.PID, "root") + dir
	_, err := os.Stat(theirs)
	return err != nil || host.SameFile(theirs, dir)
}
