//go:build linux

package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// readTree returns the mode and bytes of each file at or below root, except the one that the minion itself rewrites.
func readTree(t *testing.T, root string) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
		if err != nil || info.IsDir() || info.Name() == "_schedule.conf" {
			return err
		}
		content, err := os.ReadFile(path)
		files[path] = fmt.Sprintf("%v\n%s", info.Mode(), content)
		return err
	})
	if err != nil || len(files) == 0 {
		t.Fatalf("%s has %d files: %v", root, len(files), err)
	}
	return files
}

func wantTree(t *testing.T, root string, want map[string]string) {
	t.Helper()
	if diff := cmp.Diff(want, readTree(t, root)); diff != "" {
		t.Errorf("files differ (-want +got):\n%s", diff)
	}
}
