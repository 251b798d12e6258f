package resources

import (
	"context"
	"errors"
	"io/fs"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"

	"github.com/shirou/gopsutil/v4/process"
	"golang.org/x/sys/unix"
)

// daemon is the process whose mounts and rights count. This program's own may differ, as they do under systemd.
type daemon struct {
	process *process.Process
	uid     uint32
	groups  []uint32
}

func daemonOf(ctx context.Context, pid int) daemon {
	if pid == 0 {
		return daemon{}
	}
	d := daemon{process: &process.Process{Pid: int32(pid)}}
	const fileSystemID = 3
	if uids, _ := d.process.UidsWithContext(ctx); len(uids) > fileSystemID && uids[fileSystemID] != 0 {
		gids, _ := d.process.GidsWithContext(ctx)
		groups, _ := d.process.GroupsWithContext(ctx)
		d.uid, d.groups = uids[fileSystemID], slices.Concat(gids, groups)
	}
	return d
}

func (d daemon) path(name string) string {
	if d.process == nil {
		return name
	}
	// An absolute link on the way would lead back among this program's own mounts.
	if resolved, err := filepath.EvalSymlinks(name); err == nil {
		name = resolved
	}
	return "/proc/" + strconv.Itoa(int(d.process.Pid)) + "/root" + name
}

func (d daemon) descriptors(ctx context.Context) (open, limit int) {
	limits, err := d.process.RlimitUsageWithContext(ctx, false)
	count, countErr := d.process.NumFDsWithContext(ctx)
	index := slices.IndexFunc(limits, func(l process.RlimitStat) bool { return l.Resource == process.RLIMIT_NOFILE })
	if err != nil || countErr != nil || index < 0 {
		return 0, 0
	}
	return int(count), int(min(limits[index].Soft, math.MaxInt32))
}

// may judges by the mode. A file with an access control list gets the benefit of the doubt.
func (d daemon) may(right fs.FileMode, name string, info fs.FileInfo) bool {
	switch owner := info.Sys().(*syscall.Stat_t); {
	case d.uid == 0:
		return true
	case d.uid == owner.Uid:
		right <<= 6
	case slices.Contains(d.groups, owner.Gid):
		right <<= 3
	}
	_, noList := unix.Getxattr(d.path(name), "system.posix_acl_access", nil)
	return info.Mode()&right != 0 || noList == nil
}

func (d daemon) writeFault(_ context.Context, dir string, info fs.FileInfo) (string, error) {
	var system unix.Statfs_t
	if err := unix.Statfs(d.path(dir), &system); err != nil {
		return "", err
	}
	free := system.Bavail
	if d.uid == 0 {
		// root may use the reserved blocks, but for those that ext4 keeps to itself.
		free = max(free, system.Bfree-min(system.Bfree, system.Blocks/50, 4096))
	}
	switch {
	case system.Flags&unix.ST_RDONLY != 0:
		return "its file system is read-only", nil
	case system.Blocks > 0 && free*uint64(system.Bsize) < leastSpace:
		return noSpace, nil
	case system.Files > 0 && system.Ffree == 0:
		return "its file system has no inodes left", nil
	case errors.Is(unix.Access(d.path(dir), unix.W_OK), unix.EPERM):
		return "it is immutable", nil
	case !d.may(write, dir, info):
		return "the minion's user has no right to write there", nil
	default:
		return "", nil
	}
}
