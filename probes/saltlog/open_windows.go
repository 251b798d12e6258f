package saltlog

import (
	"io/fs"
	"os"

	"golang.org/x/sys/windows"
)

// Open opens a saved log in a way that does not stop Salt from rotating it.
func Open(path string) (*os.File, error) { return openShared(path) }

// openShared adds FILE_SHARE_DELETE, which os.Open leaves out, and without which the file cannot be renamed.
func openShared(path string) (*os.File, error) {
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	handle, err := windows.CreateFile(name, windows.GENERIC_READ,
		windows.FILE_SHARE_READ|windows.FILE_SHARE_WRITE|windows.FILE_SHARE_DELETE,
		nil, windows.OPEN_EXISTING, windows.FILE_ATTRIBUTE_NORMAL, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(handle), path), nil
}
