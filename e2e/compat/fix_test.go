//go:build linux

package compat

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/google/go-cmp/cmp"

	"saltlink/backend/link"
	"saltlink/demo"
)

// readTree returns the mode and bytes of all below root.
func readTree(t *testing.T, root string) map[string]string {
	t.Helper()
	tree := map[string]string{}
	must(t, filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
		var content []byte
		if err == nil && !info.IsDir() {
			content, err = os.ReadFile(path)
		}
		if err == nil {
			tree[path] = fmt.Sprintf("%v\n%s", info.Mode(), content)
		}
		return err
	}))
	return tree
}

func wantTree(t *testing.T, root string, want map[string]string) {
	t.Helper()
	if diff := cmp.Diff(want, readTree(t, root)); diff != "" {
		t.Errorf("the files differ (-want +got):\n%s", diff)
	}
}

func TestAReleasedPatchIsUndone(t *testing.T) {
	d, released, current := builds(t, demo.Spec{Scenario: "flap"})
	module := d.Minions[0].WinStatus
	original := readTree(t, filepath.Dir(module))
	released.run(0, "fix", string(link.CodeWrongEnd), "--yes")
	patched := readTree(t, filepath.Dir(module))
	if patched[module] == original[module] || patched[module+".saltlink-backup"] != original[module] {
		t.Fatalf("the release made no patch with a backup: %v", patched)
	}
	current.run(0, "fix", string(link.CodeWrongEnd), "--yes", "--undo")
	wantTree(t, filepath.Dir(module), original)
}

func TestAReleasedDropInIsReadAndUndonePartByPart(t *testing.T) {
	d, released, current := builds(t, demo.Spec{Scenario: "healthy", Options: demo.Options{"master_tries": 1}})
	dir := d.Minions[0].ConfigDir
	must(t, os.Remove(filepath.Join(dir, "minion.d"))) // The drop-in then says that saltlink made the directory.
	codes := []link.Code{link.CodeExitsOnMasterLoss, link.CodeKeepaliveDefault}
	var before []map[string]string
	for _, code := range codes {
		before = append(before, readTree(t, dir))
		released.run(0, "fix", string(code), "--yes")
		if cmp.Equal(before[len(before)-1], readTree(t, dir)) {
			t.Fatalf("the release wrote nothing for %s", code)
		}
	}
	// Sentences are for people, and may change.
	sentences := regexp.MustCompile(`"(summary|remedy)": ".*"`)
	config := func(text []byte) []byte { return sentences.ReplaceAll(text, []byte(`"$1": ""`)) }
	wantAllOf(t, "the config", config(released.run(0, "config", "--json")), config(current.run(0, "config", "--json")))
	for i := len(codes) - 1; i >= 0; i-- {
		current.run(0, "fix", string(codes[i]), "--yes", "--undo")
		wantTree(t, dir, before[i])
	}
}
