// Package host holds what the probes of this host's files and processes share.
package host

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
)

// Exhausted tells that a call failed for lack of descriptors or memory, which says nothing of what it asked about.
func Exhausted(err error) bool {
	return errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE) || errors.Is(err, syscall.ENOMEM)
}

// SameDir also holds for one path written in two ways, when it cannot be examined.
func SameDir(a, b string) bool { return filepath.Clean(a) == filepath.Clean(b) || SameFile(a, b) }

// SameFile tells whether both paths lead to one file.
func SameFile(a, b string) bool {
	first, err := os.Stat(a)
	if err != nil {
		return false
	}
	second, err := os.Stat(b)
	return err == nil && os.SameFile(first, second)
}
