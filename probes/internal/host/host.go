// Package host holds what the probes of this host's files and processes share.
package host

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// Exhausted tells that a call failed for lack of descriptors or memory, which says nothing of what it asked about.
func Exhausted(err error) bool {
	return errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE) || errors.Is(err, syscall.ENOMEM)
}

// SameDir also holds for one path written in two ways, when it cannot be examined.
func SameDir(a, b string) bool { return filepath.Clean(a) == filepath.Clean(b) || SameFile(a, b) }

func SameFile(a, b string) bool {
	first, err := os.Stat(a)
	if err != nil {
		return false
	}
	second, err := os.Stat(b)
	return err == nil && os.SameFile(first, second)
}

// ErrIrregular is the error of ReadStart for a pipe, which would block, and for a directory or a device.
var ErrIrregular = errors.New("not a regular file")

func ReadStart(path string, limit int64) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, &os.PathError{Op: "read", Path: path, Err: ErrIrregular}
	}
	// The file may have become a pipe since it was looked at.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	_ = file.SetReadDeadline(time.Now().Add(time.Second))
	return io.ReadAll(io.LimitReader(file, limit))
}
