package fix

import (
	"bytes"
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
	// owner is the path whose owner, and on Windows whose access list, is copied. Empty leaves them as they come.
	owner string
}

func (f file) attributes() attributes { return attributes{mode: f.info.Mode().Perm(), owner: f.path} }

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

func readRegular(path string) (f file, err error) {
	f.path = path
	if err := checkLinks(filepath.Dir(path)); err != nil {
		return f, err
	}
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return f, nil
	case err != nil:
		return f, err
	case !info.Mode().IsRegular():
		return f, errors.New("it is a link, or no regular file")
	case info.Size() > maxFileSize:
		return f, fmt.Errorf("it is larger than %d MiB", maxFileSize>>20)
	}
	opened, err := os.OpenFile(path, readFlags, 0)
	if err != nil {
		return f, err
	}
	defer opened.Close()
	f.info = info
	f.data, err = io.ReadAll(io.LimitReader(opened, maxFileSize))
	return f, err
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
	sweep(path)
	draft, err := os.CreateTemp(filepath.Dir(path), draftPrefix(path))
	if err != nil {
		return err
	}
	if err = errors.Join(fill(draft, data, a), draft.Close()); err == nil && !a.modified.IsZero() {
		err = setModified(draft.Name(), a.modified)
	}
	if err == nil {
		err = rename(draft.Name(), path)
	}
	if err != nil {
		_ = os.Remove(draft.Name())
	}
	return err
}

func fill(draft *os.File, data []byte, a attributes) error {
	if _, err := draft.Write(data); err != nil {
		return err
	}
	if a.owner != "" {
		if err := copyOwner(draft, a.owner); err != nil {
			return err
		}
	}
	if err := draft.Chmod(a.mode); err != nil {
		return err
	}
	return draft.Sync()
}

func draftPrefix(path string) string {
	return "." + strings.TrimSuffix(filepath.Base(path), backupSuffix) + ".saltlink-draft"
}

// sweep removes the drafts of a run that was killed.
func sweep(path string) {
	dir := filepath.Dir(path)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), draftPrefix(path)) {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}

func rename(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	sweep(to)
	syncDir(filepath.Dir(to))
	return nil
}

func remove(path string) error {
	if err := os.Remove(path); err != nil {
		return err
	}
	sweep(path)
	syncDir(filepath.Dir(path))
	return nil
}

// makeDir makes a missing directory, for its parent's owner: the minion writes its schedule there.
func makeDir(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	return adopt(dir)
}
