package resources

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/fsnotify/fsnotify"

	"saltlink/probes/internal/wire"
)

const (
	maxJobText = 512
	// maxJobFile bounds the time that one file takes. Its arguments are skipped, not kept.
	maxJobFile = 64 << 20
)

// JobFile is what a job has noted of itself in the cache, without its arguments. A job that is killed leaves its file.
type JobFile struct {
	ID, Function string
	// Schedule is the job's name in the schedule, and empty for one that a master published.
	Schedule string
	PID      int
	Written  time.Time
}

// JobFiles reads the files in the daemon's cache, oldest id first. It also tells when one last came or went.
func JobFiles(ctx context.Context, pid int, cacheDir string) (jobs []JobFile, changed time.Time, err error) {
	dir := jobDir(ctx, pid, cacheDir)
	if info, err := os.Stat(dir); err == nil {
		changed = info.ModTime()
	}
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, changed, nil
	}
	for _, entry := range entries {
		if job := readJobFile(filepath.Join(dir, entry.Name())); job.PID > 0 {
			jobs = append(jobs, job)
		}
	}
	return jobs, changed, err
}

// WatchJobFiles notes the files that jobs write from now on, however soon they remove them, until stop lists them.
// Of one that went before it was read, only the id is known. A cache that cannot be watched gives none.
func WatchJobFiles(ctx context.Context, pid int, cacheDir string) (stop func() []JobFile) {
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return func() []JobFile { return nil }
	}
	_ = watcher.Add(jobDir(ctx, pid, cacheDir))
	seen := make(chan []JobFile)
	go func() {
		for range watcher.Errors { // Events stop coming while an error waits here.
		}
	}()
	go func() {
		jobs := map[string]JobFile{}
		for event := range watcher.Events {
			if id := filepath.Base(event.Name); event.Has(fsnotify.Create|fsnotify.Write) && jobs[id].PID == 0 {
				jobs[id] = cmp.Or(readJobFile(event.Name), JobFile{ID: id})
			}
		}
		seen <- slices.SortedFunc(maps.Values(jobs), func(a, b JobFile) int { return cmp.Compare(a.ID, b.ID) })
	}()
	return sync.OnceValue(func() []JobFile {
		_ = watcher.Close()
		return <-seen
	})
}

func jobDir(ctx context.Context, pid int, cacheDir string) string {
	return daemonOf(ctx, pid).path(filepath.Join(cacheDir, "proc"))
}

// readJobFile gives no pid for a file that has just gone, or is not yet written.
func readJobFile(path string) JobFile {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return JobFile{}
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return JobFile{}
	}
	job, r := JobFile{ID: info.Name(), Written: info.ModTime()}, wire.NewReader(bufio.NewReader(file), maxJobFile)
	r.Map(func(key string) {
		switch key {
		case "pid":
			job.PID = int(min(r.Value(0).Number, 1<<31-1))
		case "fun":
			job.Function = r.Text(maxJobText)
		case "schedule":
			job.Schedule = r.Text(maxJobText)
		}
	})
	return job
}
