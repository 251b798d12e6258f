package files

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestReplaceWritesWholeOrNotAtAll(t *testing.T) {
	dir, full := t.TempDir(), errors.New("the disk is full")
	path := filepath.Join(dir, "file")
	for _, step := range []struct {
		text, want string
		failure    error
	}{{"first", "first", nil}, {"second", "first", full}, {"third", "third", nil}} {
		err := Replace(path, func(file *os.File) error {
			_, err := file.WriteString(step.text)
			return errors.Join(err, step.failure)
		})
		got, _ := os.ReadFile(path)
		entries, _ := os.ReadDir(dir)
		if !errors.Is(err, step.failure) || string(got) != step.want || len(entries) != 1 {
			t.Errorf("writing %s: error %v, content %q, files %v", step.text, err, got, entries)
		}
	}
}
