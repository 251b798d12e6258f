//go:build linux

package hard

import (
	byteorder "encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"saltlink/e2e/lab"
)

// changing lists the system calls by which saltlink changes a file, sends something, or waits for a program that it
// runs.
var changing = []uint64{
	unix.SYS_WRITE, unix.SYS_PWRITE64, unix.SYS_FSYNC, unix.SYS_FDATASYNC, unix.SYS_FCHMOD, unix.SYS_FCHOWN,
	unix.SYS_RENAMEAT2, unix.SYS_RENAMEAT, unix.SYS_UNLINKAT, unix.SYS_MKDIRAT, unix.SYS_UTIMENSAT, unix.SYS_WAITID,
}

// signalAtStep traces a command and sends its process group the signal as it enters its nth change. It tells whether it
// got so far. It returns when all that the command started has ended too.
func signalAtStep(t *testing.T, cmd *exec.Cmd, n int, signal syscall.Signal) (end unix.WaitStatus, reached bool) {
	runtime.LockOSThread() // Only the thread that began to trace may go on.
	defer runtime.UnlockOSThread()
	cmd.SysProcAttr = &syscall.SysProcAttr{Ptrace: true, Setpgid: true}
	gone, inherited, err := os.Pipe()
	must(t, err)
	defer gone.Close()
	cmd.ExtraFiles = []*os.File{inherited}
	must(t, errors.Join(cmd.Start(), inherited.Close()))
	pid, last := cmd.Process.Pid, ""
	defer func() { _ = cmd.Process.Release() }()
	_, err = unix.Wait4(pid, &end, 0, nil)
	must(t, err)
	must(t, unix.PtraceSetOptions(pid, unix.PTRACE_O_TRACECLONE|unix.PTRACE_O_TRACESYSGOOD|unix.PTRACE_O_EXITKILL))
	must(t, unix.PtraceSyscall(pid, 0))
	for {
		thread, err := unix.Wait4(-pid, &end, unix.WALL, nil)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		must(t, err)
		passOn := end.StopSignal()
		switch {
		case !end.Stopped() && thread == pid:
			must(t, gone.SetReadDeadline(time.Now().Add(lab.Patience)))
			_, err = io.Copy(io.Discard, gone)
			must(t, err)
			return end, n <= 0
		case !end.Stopped():
			continue
		case passOn == unix.SIGTRAP|0x80:
			passOn = 0
			if change := changeAt(thread); change != "" && change != last {
				if last, n = change, n-1; n == 0 {
					_ = syscall.Kill(-pid, signal)
				}
			}
		case passOn == unix.SIGTRAP, passOn == unix.SIGSTOP: // These announce a new thread.
			passOn = 0
		}
		_ = unix.PtraceSyscall(thread, int(passOn)) // It may have been killed.
	}
}

// changeAt names the change that a thread is entering, if any. Writes to masters, which only ask, are left out.
func changeAt(thread int) string {
	var info [88]byte // struct ptrace_syscall_info
	_, _, errno := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_GET_SYSCALL_INFO, uintptr(thread), uintptr(len(info)),
		uintptr(unsafe.Pointer(&info)), 0, 0)
	call, fd := byteorder.NativeEndian.Uint64(info[24:]), byteorder.NativeEndian.Uint64(info[32:])
	if errno != 0 || info[0] != unix.PTRACE_SYSCALL_INFO_ENTRY || !slices.Contains(changing, call) {
		return ""
	}
	path := fmt.Sprintf("/proc/%d/fd/%d", thread, fd)
	file, _ := os.Readlink(path)
	protocol := make([]byte, 32)
	_, _ = unix.Getxattr(path, "system.sockprotoname", protocol)
	if strings.HasPrefix(file, "anon_inode:") || strings.HasPrefix(string(protocol), "TCP") {
		return ""
	}
	return fmt.Sprint(call, file)
}
