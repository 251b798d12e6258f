//go:build !windows

package demo

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
)

// unixBus tells whether a minion's bus is a Unix socket, as it is by Salt's default.
const unixBus = true

// hold locks the directory until the file is closed, and only then marks it.
func hold(dir string) (*os.File, error) {
	held, err := lock(dir)
	if err != nil {
		return nil, err
	}
	return held, os.WriteFile(filepath.Join(dir, markName), nil, 0o600)
}

func lock(dir string) (*os.File, error) {
	file, err := os.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// isOrphan tells that the directory is this user's, is marked, and is no longer held.
func isOrphan(dir string) bool {
	var own, mark syscall.Stat_t
	if syscall.Lstat(dir, &own) != nil || int(own.Uid) != os.Geteuid() ||
		syscall.Lstat(filepath.Join(dir, markName), &mark) != nil {
		return false
	}
	held, err := lock(dir)
	return err == nil && held.Close() == nil
}

func removeAll(dir string) error { return os.RemoveAll(dir) }
