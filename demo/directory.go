package demo

import (
	"os"
	"path/filepath"
	"strings"
)

const (
	dirPrefix = "saltlink-demo-"
	// markName is the file that says that a demo has held its directory. Earlier releases' demos leave the same.
	markName    = ".janitor"
	longTempDir = 30 // beyond this, the path of a bus socket could pass the 104 bytes that macOS allows
)

// makeDir makes the demo's directory, which other demos leave alone until held is closed or this process ends.
func makeDir() (dir string, held *os.File, err error) {
	parent := os.TempDir()
	if len(parent) > longTempDir && unixBus {
		parent = "/tmp"
	}
	removeOrphans(parent)
	if dir, err = os.MkdirTemp(parent, dirPrefix); err == nil {
		held, _ = hold(dir) // Where it cannot be held it has no mark, and no other demo touches it.
	}
	return dir, held, err
}

// An orphan is the directory of a demo that was killed.
func removeOrphans(parent string) {
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		dir := filepath.Join(parent, entry.Name())
		if strings.HasPrefix(entry.Name(), dirPrefix) && entry.IsDir() && isOrphan(dir) {
			_ = removeAll(dir)
		}
	}
}
