package resources

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"
)

func TestOnlyAnOpenDuringTheWatchCounts(t *testing.T) {
	path := filepath.Join(t.TempDir(), "minion_master.pub")
	if _, err := WatchOpens(t.Context(), os.Getpid(), path); err == nil {
		t.Error("a missing file was watched")
	}
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	first, err := WatchOpens(t.Context(), os.Getpid(), path)
	if _, _ = os.Stat(path); err != nil || first() != nil {
		t.Fatal("the file counts as opened: ", err)
	}
	before := time.Now()
	_, _ = os.ReadFile(path)
	for first() == nil && time.Since(before) < time.Minute {
		runtime.Gosched()
	}
	if at := first(); at == nil || at.Before(before) {
		t.Errorf("opened at %v, and seen at %v", before, at)
	}
}
