package report

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"saltlink/backend/internal/files"
	"saltlink/backend/link"
)

const (
	namePrefix = "saltlink-report-"
	maxKept    = 20
)

// Keep saves a report in the state directory, which may be empty for the platform's, and drops the oldest ones there.
func Keep(ctx context.Context, stateDir string, minion link.Minion, o Options) (string, error) {
	dir, err := files.Private(stateDir, "reports")
	if err != nil {
		return "", err
	}
	path, err := Save(ctx, dir, []link.Minion{minion}, o)
	if err != nil {
		return "", err
	}
	entries, _ := os.ReadDir(dir)
	entries = slices.DeleteFunc(entries, func(e fs.DirEntry) bool {
		return !strings.HasPrefix(e.Name(), namePrefix) || e.Name() == filepath.Base(path)
	})
	for _, old := range entries[:max(0, len(entries)+1-maxKept)] {
		_ = os.Remove(filepath.Join(dir, old.Name())) // One too many does no harm.
	}
	return path, nil
}

// Save writes a report that only its owner can read, whole or not at all, and returns its path.
// A path that is empty or a directory gets a new name. The only file that it replaces is an earlier report.
func Save(ctx context.Context, path string, minions []link.Minion, o Options) (string, error) {
	path, err := destination(path)
	if err == nil {
		err = files.Replace(path, func(file *os.File) error {
			return errors.Join(Write(ctx, file, minions, o), file.Sync())
		})
	}
	if err != nil {
		return "", fmt.Errorf("cannot write the report %s: %w", path, cause(err))
	}
	return path, nil
}

func destination(path string) (string, error) {
	if info, err := os.Stat(filepath.Clean(path)); err == nil && info.IsDir() {
		stem := filepath.Join(path, namePrefix+time.Now().Format("20060102-150405"))
		path = stem + ".zip"
		for n := 2; exists(path); n++ {
			path = fmt.Sprintf("%s-%d.zip", stem, n)
		}
		return path, nil
	}
	switch info, err := os.Lstat(path); {
	case err != nil:
	case !info.Mode().IsRegular():
		return path, errors.New("it is a link or a device; use - for standard output")
	case info.Size() > 0:
		if _, err := readFile(path); err != nil {
			return path, errors.New("a file that is no report has that name")
		}
	}
	return path, nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func readFile(path string) (document, error) {
	info, err := os.Stat(path)
	if err != nil {
		return document{}, err
	}
	if !info.Mode().IsRegular() {
		return document{}, errors.New("it is not a regular file")
	}
	file, err := os.Open(path)
	if err != nil {
		return document{}, err
	}
	defer file.Close()
	return read(file, info.Size())
}

// cause drops the path from an error, which the caller names itself.
func cause(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return failure.Err
	}
	return err
}
