package demo

import (
	"os"
	"path/filepath"
)

const unixBus = false

// hold marks the directory. The mark cannot be removed until the file is closed.
func hold(dir string) (*os.File, error) { return os.Create(filepath.Join(dir, markName)) }

// isOrphan tells that the directory was marked and is no longer held, by taking the mark away.
func isOrphan(dir string) bool { return os.Remove(filepath.Join(dir, markName)) == nil }

// removeAll removes the demo's own files one by one, since Wine lacks the call that os.RemoveAll makes.
func removeAll(path string) error {
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		if inside := filepath.Join(path, entry.Name()); entry.IsDir() {
			_ = removeAll(inside)
		} else {
			_ = os.Remove(inside)
		}
	}
	if err := os.Remove(path); !os.IsNotExist(err) {
		return err
	}
	return nil
}
