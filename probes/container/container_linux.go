package container

import (
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"

	"github.com/shirou/gopsutil/v4/process"
	"golang.org/x/sys/unix"

	"saltlink/probes/internal/host"
)

const self = "/proc/self/exe"

// OnHost tells that this program has the network of the first process, and so is not itself set apart.
func OnHost() bool { return host.SameFile("/proc/self/net/dev", "/proc/1/net/dev") }

// MayEnter says why StartSelf cannot or must not be used on the process.
func MayEnter(pid int) error {
	header, held := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, [2]unix.CapUserData{}
	if unix.Capget(&header, &held[0]) != nil || held[0].Effective&(1<<unix.CAP_SYS_ADMIN) == 0 {
		return errors.New("entering it needs root, with CAP_SYS_ADMIN")
	}
	// Any user can make such a container, and mount there what root would then write to.
	if !shares(pid, os.Getpid(), "user") {
		return errors.New("it has ended, or has a user namespace of its own")
	}
	program, err := elf.Open(self)
	if err != nil {
		return err
	}
	defer program.Close()
	if slices.ContainsFunc(program.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		return errors.New("this build of saltlink would load the container's libraries: build it with make")
	}
	return nil
}

// First finds the oldest forebear in the same container, which outlives a restart of the process.
func First(pid int) int {
	for {
		parent, err := (&process.Process{Pid: int32(pid)}).Ppid()
		if err != nil || !Same(pid, int(parent)) || !shares(pid, int(parent), "pid") {
			return pid
		}
		pid = int(parent)
	}
}

// StartSelf starts this program, with the command's arguments and streams, where the process runs.
// It gets no PATH, so that it runs none of the container's programs with the host's rights.
func StartSelf(pid int, cmd *exec.Cmd) error {
	if err := MayEnter(pid); err != nil {
		return err
	}
	program, err := os.Open(self)
	if err != nil {
		return err
	}
	defer program.Close()
	cmd.Path, cmd.Err, cmd.ExtraFiles = "/proc/self/fd/3", nil, []*os.File{program}
	cmd.Env = []string{"SUDO_USER=" + os.Getenv("SUDO_USER")}
	done := make(chan error)
	go onSpareThread(func() error {
		if err := enter(pid); err != nil {
			return err
		}
		return cmd.Start()
	}, done)
	return <-done
}

// onSpareThread runs the work on a thread that ends with it. The first thread cannot end, and stands for the process.
func onSpareThread(work func() error, done chan<- error) {
	runtime.LockOSThread()
	if unix.Gettid() != os.Getpid() {
		done <- work()
		return
	}
	defer runtime.UnlockOSThread()
	other := make(chan error)
	go onSpareThread(work, other)
	done <- <-other
}

func enter(pid int) error {
	var spaces []*os.File
	for _, kind := range []string{"net", "uts", "pid", "mnt"} {
		space, err := os.Open(namespace(pid, kind))
		if err != nil {
			return err
		}
		defer space.Close()
		spaces = append(spaces, space)
	}
	root, err := os.Open(Root(pid))
	if err != nil {
		return err
	}
	defer root.Close()
	if err := unix.Unshare(unix.CLONE_FS); err != nil {
		return err
	}
	for _, space := range spaces {
		if err := unix.Setns(int(space.Fd()), 0); err != nil {
			return fmt.Errorf("%s: %w", space.Name(), err)
		}
	}
	if err := root.Chdir(); err != nil {
		return err
	}
	if err := unix.Chroot("."); err != nil {
		return err
	}
	// Any other /proc could lead to another program than this one.
	var proc unix.Statfs_t
	if info, err := os.Lstat("/proc"); err != nil || !info.IsDir() || unix.Statfs("/proc", &proc) != nil ||
		proc.Type != unix.PROC_SUPER_MAGIC {
		return errors.New("it has no /proc")
	}
	return nil
}
