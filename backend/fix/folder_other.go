//go:build !unix

package fix

import (
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// A folder is a directory that is reached by its path, since only administrators can write to Salt's.
type folder string

func openFolder(path string) (folder, error) { return folder(path), checkLinks(path) }

func isForeign(fs.FileInfo) bool { return false }

func (d folder) path(name string) string { return filepath.Join(string(d), name) }

func (d folder) OpenFile(name string, flags int, mode fs.FileMode) (*os.File, error) {
	return os.OpenFile(d.path(name), flags, mode)
}

func (d folder) FS() fs.FS                                   { return os.DirFS(string(d)) }
func (d folder) Lstat(name string) (fs.FileInfo, error)      { return os.Lstat(d.path(name)) }
func (d folder) Mkdir(name string, mode fs.FileMode) error   { return os.Mkdir(d.path(name), mode) }
func (d folder) Rename(from, to string) error                { return os.Rename(d.path(from), d.path(to)) }
func (d folder) Remove(name string) error                    { return os.Remove(d.path(name)) }
func (folder) Close() error                                  { return nil }
func (folder) copyOwner(to *os.File, from file) error        { return copyOwner(to, from.path) }
func (d folder) adopt(name string) error                     { return adopt(d.path(name)) }
func (d folder) setModified(name string, at time.Time) error { return setModified(d.path(name), at) }
func (d folder) sync()                                       { syncDir(string(d)) }
