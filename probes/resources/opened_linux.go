package resources

import (
	"context"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// WatchOpens watches a file as the process sees it, until ctx ends.
// first tells when any program first opened it, and is nil until one has.
func WatchOpens(ctx context.Context, pid int, path string) (first func() *time.Time, err error) {
	descriptor, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	if err != nil {
		return nil, err
	}
	_, err = unix.InotifyAddWatch(descriptor, daemonOf(ctx, pid).path(path), unix.IN_OPEN)
	events := os.NewFile(uintptr(descriptor), path)
	context.AfterFunc(ctx, func() { _ = events.Close() })
	var opened atomic.Pointer[time.Time]
	go func() {
		if _, err := events.Read(make([]byte, unix.SizeofInotifyEvent)); err == nil {
			opened.Store(new(time.Now()))
		}
	}()
	return opened.Load, err
}
