// Package terms keeps holds and the guard's pause in the state directory, where every saltlink on the host sees them.
package terms

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"saltlink/backend/internal/files"
	"saltlink/backend/link"
	"saltlink/backend/store"
)

const folder, pauseFile = "terms", "pause.json"

// Dir is a state directory. Empty means the platform's.
type Dir string

// Pause gives the guard's pause, ended or not, or nil. A damaged file counts as a pause: someone meant one.
func (d Dir) Pause() *link.Term {
	data, err := d.read(pauseFile)
	if err != nil {
		return nil
	}
	var pause link.Term
	if json.Unmarshal(data, &pause) != nil {
		return &link.Term{Who: "an unknown user"}
	}
	return &pause
}

// SetPause replaces the pause. Nil removes it.
func (d Dir) SetPause(pause *link.Term) error { return write(d, pauseFile, pause) }

// Hold gives the last hold of the minion with that config directory, ended or not, or nil.
func (d Dir) Hold(configDir string) *link.Hold {
	var hold link.Hold
	if data, err := d.read(holdFile(configDir)); err != nil || json.Unmarshal(data, &hold) != nil {
		return nil
	}
	return &hold
}

// SetHold replaces the hold. Nil removes it.
func (d Dir) SetHold(configDir string, hold *link.Hold) error {
	return write(d, holdFile(configDir), hold)
}

// holdFile has one name for a directory, by whichever link it is reached.
func holdFile(configDir string) string {
	resolved, _ := filepath.EvalSymlinks(configDir)
	return fmt.Sprintf("hold-%.8x.json", sha256.Sum256([]byte(cmp.Or(resolved, configDir))))
}

func (d Dir) path(name string) string {
	return filepath.Join(cmp.Or(string(d), store.DefaultDir()), folder, name)
}

func (d Dir) read(name string) ([]byte, error) { return os.ReadFile(d.path(name)) }

func write[T link.Term | link.Hold](d Dir, name string, value *T) error {
	if value == nil {
		if err := os.Remove(d.path(name)); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	if _, err := files.Private(string(d), folder); err != nil {
		return err
	}
	return files.Replace(d.path(name), func(file *os.File) error { return json.NewEncoder(file).Encode(value) })
}
