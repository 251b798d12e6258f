//go:build unix

package store

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
)

// DefaultDir returns the platform's usual state directory: the system's for root, else the user's own.
func DefaultDir() string {
	home, err := os.UserHomeDir()
	switch state := os.Getenv("XDG_STATE_HOME"); {
	case os.Geteuid() != 0 && filepath.IsAbs(state):
		return filepath.Join(state, "saltlink")
	case os.Geteuid() != 0 && err == nil && runtime.GOOS == "darwin":
		return filepath.Join(home, "Library", "Application Support", "saltlink")
	case os.Geteuid() != 0 && err == nil:
		return filepath.Join(home, ".local", "state", "saltlink")
	case runtime.GOOS == "linux":
		return "/var/lib/saltlink"
	default:
		return "/var/db/saltlink"
	}
}

func makeDir(dir string) error { return os.MkdirAll(dir, 0o700) }

func checkDir(dir string) error {
	target, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return err
	}
	info, err := os.Stat(target)
	if err != nil {
		return err
	}
	if info.Mode().Perm()&0o002 != 0 {
		return fmt.Errorf("every user can write to %s", dir)
	}
	stat, ok := info.Sys().(*syscall.Stat_t)
	if ok && info.Mode().Perm()&0o020 != 0 && stat.Gid != 0 && int(stat.Gid) != os.Getegid() {
		return fmt.Errorf("another group (gid %d) can write to %s", stat.Gid, dir)
	}
	return checkOwner(target)
}

// checkOwner refuses a file, directory or link that is neither this user's nor root's.
func checkOwner(path string) error {
	info, err := os.Lstat(path)
	if err != nil {
		return err
	}
	if stat, ok := info.Sys().(*syscall.Stat_t); ok && stat.Uid != 0 && int(stat.Uid) != os.Geteuid() {
		return fmt.Errorf("%s belongs to another user (uid %d)", path, stat.Uid)
	}
	return nil
}
