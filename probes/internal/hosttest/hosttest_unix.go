//go:build unix

package hosttest

import (
	"syscall"
	"testing"
)

// WithoutDescriptors runs work while this process can open no file. No parallel test may run beside it.
func WithoutDescriptors(t *testing.T, work func()) {
	t.Helper()
	var usual syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &usual); err != nil {
		t.Fatal(err)
	}
	if err := syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Max: usual.Max}); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = syscall.Setrlimit(syscall.RLIMIT_NOFILE, &usual) }()
	work()
}
