//go:build unix

package fix

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const readFlags = os.O_RDONLY | unix.O_NOFOLLOW | unix.O_NONBLOCK

// checkLinks refuses a path that leads through another user's symbolic link.
func checkLinks(path string) error {
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		info, err := os.Lstat(path)
		if err != nil || info.Mode()&fs.ModeSymlink == 0 {
			continue
		}
		if uid, _ := ownerOf(info); uid != 0 && uid != os.Geteuid() {
			return fmt.Errorf("%s is a link that another user made", path)
		}
	}
	return nil
}

func ownerOf(info fs.FileInfo) (uid, gid int) {
	stat := info.Sys().(*syscall.Stat_t)
	return int(stat.Uid), int(stat.Gid)
}

func copyOwner(to *os.File, from string) error {
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	return to.Chown(ownerOf(info))
}

// adopt opens a new directory to all, whatever the umask, and gives it to its parent's owner.
func adopt(path string) error {
	dir, err := os.OpenFile(path, readFlags|unix.O_DIRECTORY, 0)
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := dir.Chmod(0o755); err != nil || os.Geteuid() != 0 {
		return err
	}
	return copyOwner(dir, filepath.Dir(path))
}

func setModified(path string, at time.Time) error {
	stamp := unix.NsecToTimespec(at.UnixNano())
	return unix.UtimesNanoAt(unix.AT_FDCWD, path, []unix.Timespec{stamp, stamp}, unix.AT_SYMLINK_NOFOLLOW)
}

// syncDir makes a rename outlast a power cut. The change is made either way, so a failure is no error.
func syncDir(path string) {
	if dir, err := os.Open(path); err == nil {
		_ = dir.Sync()
		_ = dir.Close()
	}
}
