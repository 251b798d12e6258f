package fix

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/windows"
)

const (
	readFlags = os.O_RDONLY
	// busyTime is how long a file may stay open elsewhere: in a virus scanner, or in a job that imports it.
	busyTime = 3 * time.Second
)

// A folder is a directory that is reached by its path, since only administrators can write to Salt's.
type folder string

func openFolder(path string) (folder, error) { return folder(path), nil }

func isForeign(fs.FileInfo) bool { return false }

func (d folder) path(name string) string { return filepath.Join(string(d), name) }

func (d folder) OpenFile(name string, flags int, mode fs.FileMode) (*os.File, error) {
	return os.OpenFile(d.path(name), flags, mode)
}

func (d folder) FS() fs.FS                                 { return os.DirFS(string(d)) }
func (d folder) Lstat(name string) (fs.FileInfo, error)    { return os.Lstat(d.path(name)) }
func (d folder) Mkdir(name string, mode fs.FileMode) error { return os.Mkdir(d.path(name), mode) }
func (folder) Close() error                                { return nil }

func (d folder) Remove(name string) error {
	return retryBusy(func() error { return os.Remove(d.path(name)) })
}

// Rename also replaces a file that is marked read-only, as it does on other systems.
func (d folder) Rename(from, to string) (err error) {
	if old, statErr := d.Lstat(to); statErr == nil && old.Mode()&0o200 == 0 && os.Chmod(d.path(to), 0o666) == nil {
		defer func() {
			if err != nil {
				_ = os.Chmod(d.path(to), old.Mode())
			}
		}()
	}
	return retryBusy(func() error { return os.Rename(d.path(from), d.path(to)) })
}

// retryBusy waits for a file to be closed. Replacing an open one is reported as access denied.
func retryBusy(change func() error) error {
	for start := time.Now(); ; time.Sleep(busyTime / 60) {
		err := change()
		busy := errors.Is(err, windows.ERROR_SHARING_VIOLATION) || errors.Is(err, windows.ERROR_ACCESS_DENIED)
		if !busy || time.Since(start) > busyTime {
			return err
		}
	}
}

// copyOwner copies the owner and the access list where the volume has them.
// Otherwise the file inherits its directory's.
func (folder) copyOwner(to *os.File, from file) error {
	descriptor, err := windows.GetNamedSecurityInfo(from.path, windows.SE_FILE_OBJECT,
		windows.OWNER_SECURITY_INFORMATION|windows.DACL_SECURITY_INFORMATION)
	if err != nil || descriptor == nil {
		return nil
	}
	// An administrator may give a file to the Administrators, who own Salt's, but to no one else.
	if owner, _, err := descriptor.Owner(); err == nil {
		_ = windows.SetNamedSecurityInfo(to.Name(), windows.SE_FILE_OBJECT, windows.OWNER_SECURITY_INFORMATION, owner,
			nil, nil, nil)
	}
	access, _, err := descriptor.DACL()
	if err != nil || access == nil {
		return nil
	}
	var what windows.SECURITY_INFORMATION = windows.DACL_SECURITY_INFORMATION
	if control, _, _ := descriptor.Control(); control&windows.SE_DACL_PROTECTED != 0 {
		what |= windows.PROTECTED_DACL_SECURITY_INFORMATION
	}
	return windows.SetNamedSecurityInfo(to.Name(), windows.SE_FILE_OBJECT, what, nil, nil, access, nil)
}

// adopt has nothing to do: a new directory inherits its parent's access list.
func (folder) adopt(string) error { return nil }

func (d folder) Chtimes(name string, read, written time.Time) error {
	return os.Chtimes(d.path(name), read, written)
}

// sync has nothing to do: Windows cannot flush a directory.
func (folder) sync() {}
