//go:build unix

package fix

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

const (
	readFlags = os.O_RDONLY | syscall.O_NONBLOCK
	maxLinks  = 16
)

// A folder is an open directory. Whatever another user renames or links meanwhile, its methods stay inside it.
type folder struct{ *os.Root }

// openFolder goes down from the top one directory at a time, and refuses a path that leads through another user's link.
func openFolder(path string) (folder, error) {
	path, err := filepath.Abs(path)
	for followed := 0; err == nil; followed++ {
		if followed > maxLinks {
			return folder{}, errors.New("it leads through too many links")
		}
		var dir folder
		if dir, path, err = descend(path); path == "" {
			return dir, err
		}
	}
	return folder{}, err
}

// descend opens the directory or, at the first link on the way, gives the path that it stands for.
func descend(path string) (dir folder, instead string, err error) {
	if dir.Root, err = os.OpenRoot("/"); err != nil {
		return dir, "", err
	}
	for rest := path[1:]; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		next, target, err := dir.enter(name)
		_ = dir.Close()
		switch {
		case err != nil:
			return folder{}, "", err
		case target != "":
			return folder{}, filepath.Join(target, rest), nil
		}
		dir = next
	}
	return dir, "", nil
}

func (d folder) enter(name string) (next folder, target string, err error) {
	path := filepath.Join(d.Name(), name)
	info, err := d.Lstat(name)
	switch {
	case err != nil:
		return next, "", err
	case info.Mode()&fs.ModeSymlink != 0:
		// The owner of a directory can exchange the links in it.
		if here, err := d.Stat("."); err != nil || isForeign(info) || isForeign(here) {
			return next, "", fmt.Errorf("%s is a link that another user made, or can change", path)
		}
		if target, err = d.Readlink(name); err == nil && !filepath.IsAbs(target) {
			target = filepath.Join(d.Name(), target)
		}
		return next, target, err
	case !info.IsDir():
		return next, "", fmt.Errorf("%s is no directory", path)
	}
	// The last part keeps a pipe that has taken the directory's place from being opened.
	if next.Root, err = d.OpenRoot(name + "/."); err != nil {
		return next, "", err
	}
	if opened, err := next.Stat("."); err != nil || !os.SameFile(info, opened) {
		return folder{}, "", errors.Join(fmt.Errorf("%s was exchanged while it was opened", path), next.Close())
	}
	return next, "", nil
}

func ownerOf(info fs.FileInfo) (uid, gid int) {
	stat := info.Sys().(*syscall.Stat_t)
	return int(stat.Uid), int(stat.Gid)
}

func isForeign(info fs.FileInfo) bool {
	uid, _ := ownerOf(info)
	return uid != 0 && uid != os.Geteuid()
}

func (folder) copyOwner(to *os.File, from file) error { return to.Chown(ownerOf(from.info)) }

// adopt opens a new directory to all, whatever the umask, and gives it to its parent's owner.
func (d folder) adopt(name string) error {
	dir, err := d.OpenFile(name, readFlags|syscall.O_DIRECTORY, 0)
	if err != nil {
		return err
	}
	defer dir.Close()
	if _, err := dir.Readdirnames(1); !errors.Is(err, io.EOF) {
		return fmt.Errorf("%s is not the empty directory that was just made", dir.Name())
	}
	parent, err := d.Stat(".")
	if err = errors.Join(err, dir.Chmod(0o755)); err != nil || os.Geteuid() != 0 {
		return err
	}
	return dir.Chown(ownerOf(parent))
}

// sync makes a rename outlast a power cut. The change is made either way, so a failure is no error.
func (d folder) sync() {
	if dir, err := d.Open("."); err == nil {
		_ = dir.Sync()
		_ = dir.Close()
	}
}
