//go:build !linux

package resources

import (
	"context"
	"io/fs"

	"github.com/shirou/gopsutil/v4/disk"
)

// daemon is taken to see the files as this program does. Its limits and rights are not known here.
type daemon struct{}

func daemonOf(context.Context, int) daemon { return daemon{} }

func (daemon) path(name string) string { return name }

func (daemon) descriptors(context.Context) (open, limit int) { return 0, 0 }

func (daemon) may(fs.FileMode, string, fs.FileInfo) bool { return true }

func (daemon) writeFault(ctx context.Context, dir string, _ fs.FileInfo) (string, error) {
	usage, err := disk.UsageWithContext(ctx, dir)
	// Free leaves out the blocks that are reserved for root.
	if err == nil && usage.Total > 0 && usage.Total-usage.Used < leastSpace {
		return noSpace, nil
	}
	return "", err
}
