// Package files writes files that other processes may read at any moment.
package files

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"

	"saltlink/backend/store"
)

// Private makes a folder in the state directory, which may be empty for the platform's.
func Private(stateDir, name string) (string, error) {
	stateDir = cmp.Or(stateDir, store.DefaultDir())
	if err := store.Prepare(stateDir); err != nil {
		return "", err
	}
	dir := filepath.Join(stateDir, name)
	return dir, store.Prepare(dir)
}

// Replace writes a file whole or not at all. Unless write changes its mode, only its owner can read it.
func Replace(path string, write func(*os.File) error) error {
	file, err := os.CreateTemp(filepath.Dir(path), ".saltlink-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if err := errors.Join(write(file), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
