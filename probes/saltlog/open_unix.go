//go:build unix

package saltlog

import (
	"os"
	"syscall"
)

// Open opens a saved log in a way that does not stop Salt from rotating it.
func Open(path string) (*os.File, error) { return os.Open(path) }

// openShared does not wait for the writer of a pipe.
func openShared(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}
