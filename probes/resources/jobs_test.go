package resources

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestAJobFileIsSeenThoughItGoesAtOnce(t *testing.T) {
	cache := t.TempDir()
	file := filepath.Join(cache, "proc", "20260102030405060708")
	if err := os.Mkdir(filepath.Dir(file), 0o700); err != nil {
		t.Fatal(err)
	}
	// Nothing tells when the watcher has read its events, so jobs come and go until it has.
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); {
		stop := WatchJobFiles(t.Context(), os.Getpid(), cache)
		for range 100 {
			if err := os.WriteFile(file, nil, 0o600); err == nil {
				_ = os.Remove(file)
			}
		}
		if seen := stop(); len(seen) == 1 && seen[0].ID == filepath.Base(file) {
			return
		}
	}
	t.Error("the file was never seen")
}

func TestACacheThatIsNotThereHasNoJobFiles(t *testing.T) {
	if seen := WatchJobFiles(t.Context(), os.Getpid(), filepath.Join(t.TempDir(), "none"))(); len(seen) > 0 {
		t.Error(seen)
	}
}
