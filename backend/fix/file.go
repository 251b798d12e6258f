package fix

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"saltlink/backend/link"
)

const maxFileSize = 1 << 20

// A file is what stood at a path when it was read. Its info is nil if nothing did.
type file struct {
	path string
	data []byte
	info fs.FileInfo
}

// attributes are what a new file is given. The zero time leaves the time of writing.
type attributes struct {
	mode     fs.FileMode
	modified time.Time
	// owner is the file whose owner, and on Windows whose access list, is copied. Nil leaves them as they come.
	owner *file
}

func (f file) attributes() attributes { return attributes{mode: f.info.Mode().Perm(), owner: &f} }

func read(path string) (file, *link.Refusal) {
	f, err := readRegular(path)
	switch {
	case err == nil:
		return f, nil
	case errors.Is(err, fs.ErrPermission):
		return f, refuse(needsRights, "%s cannot be read.", path)
	}
	return f, refuse("", "saltlink will not touch %s: %v.", path, err)
}

// inFolder hands work the open directory of a path, and the name in it. Every file is reached this way.
func inFolder(path string, work func(dir folder, name string) error) error {
	dir, err := openFolder(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer dir.Close()
	return work(dir, filepath.Base(path))
}

func readRegular(path string) (file, error) {
	f := file{path: path}
	err := inFolder(path, f.load)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return f, err
}

func (f *file) load(dir folder, name string) error {
	info, err := dir.Lstat(name)
	switch {
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return errors.New("it is a link, or no regular file")
	case info.Size() > maxFileSize:
		return fmt.Errorf("it is larger than %d MiB", maxFileSize>>20)
	}
	opened, err := dir.OpenFile(name, readFlags, 0)
	if err != nil {
		return err
	}
	defer opened.Close()
	if now, err := opened.Stat(); err != nil || !os.SameFile(info, now) {
		return errors.New("it was exchanged while it was opened")
	}
	f.info = info
	f.data, err = io.ReadAll(io.LimitReader(opened, maxFileSize))
	return err
}

// unchanged fails when the file is no longer the one from which the difference was shown.
func (f file) unchanged() error {
	now, err := readRegular(f.path)
	if err == nil && ((now.info == nil) != (f.info == nil) || !bytes.Equal(now.data, f.data)) {
		return fmt.Errorf("%s has changed since the fix was planned", f.path)
	}
	return err
}

// replace writes the whole file under a hidden name that no glob of Salt's matches, and only then gives it its own.
func replace(path string, data []byte, a attributes) error {
	return inFolder(path, func(dir folder, name string) error {
		dir.sweep(name)
		defer dir.settle(name)
		hidden := draftPrefix(name) + rand.Text()
		draft, err := dir.OpenFile(hidden, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		if err = errors.Join(dir.fill(draft, data, a), draft.Close()); err == nil && !a.modified.IsZero() {
			err = dir.Chtimes(hidden, a.modified, a.modified)
		}
		if err != nil {
			return err
		}
		return dir.Rename(hidden, name)
	})
}

func (d folder) fill(draft *os.File, data []byte, a attributes) error {
	if _, err := draft.Write(data); err != nil {
		return err
	}
	if a.owner != nil {
		if err := d.copyOwner(draft, *a.owner); err != nil {
			return err
		}
	}
	if err := draft.Chmod(a.mode); err != nil {
		return err
	}
	return draft.Sync()
}

func draftPrefix(name string) string {
	return "." + strings.TrimSuffix(name, backupSuffix) + ".saltlink-draft"
}

// sweep removes the drafts of a write that failed, or of a run that was killed.
func (d folder) sweep(name string) {
	entries, _ := fs.ReadDir(d.FS(), ".")
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), draftPrefix(name)) {
			_ = d.Remove(entry.Name())
		}
	}
}

func (d folder) settle(name string) {
	d.sweep(name)
	d.sync()
}

func restore(path string) error {
	return inFolder(path, func(dir folder, name string) error {
		defer dir.settle(name)
		return dir.Rename(name+backupSuffix, name)
	})
}

func remove(path string) error {
	return inFolder(path, func(dir folder, name string) error {
		defer dir.settle(name)
		return dir.Remove(name)
	})
}

// makeDir makes a missing directory, for its parent's owner: the minion writes its schedule there.
func makeDir(path string) error {
	return inFolder(path, func(parent folder, name string) error {
		if _, err := parent.Lstat(name); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if err := parent.Mkdir(name, 0o755); err != nil {
			return err
		}
		return parent.adopt(name)
	})
}
