package logs

import (
	"context"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"saltlink/backend/history/internal/source"
	"saltlink/probes/config"
	"saltlink/probes/daemon"
	"saltlink/probes/saltlog"
)

const (
	// packagedDir is the config of the unit that Salt's packages install.
	packagedDir = "/etc/salt"
)

// Log is the minion's own log, as far as it has been read.
type Log struct {
	*Reader
	Config config.Config
	Reach  saltlog.Reach
	// Polled means that it has been read once. Name is that of its file or journal, and Problem why that failed.
	Polled        bool
	Name, Problem string
	zone          *time.Location
	// input is nil until the first poll, and after it where there is no log.
	input saltlog.Source
	notes []string
	// filled counts the entries that the whole log gave when it was first read.
	filled int
}

// End returns the end of the log that the config names. It reads nothing yet.
func End(c config.Config) *Log { return &Log{Reader: NewReader(), Config: c, Reach: saltlog.End} }

// Whole reads all of the log that the config names. A nil zone is the one that fits the file.
func Whole(ctx context.Context, c config.Config, zone *time.Location) (*Log, error) {
	l := &Log{Reader: NewReader(), Config: c, Reach: saltlog.Whole, zone: zone}
	l.Poll(ctx, new(sync.Mutex))
	l.filled = len(l.Entries)
	return l, ctx.Err()
}

// Is tells whether the config names this log, in the same format.
func (l *Log) Is(c config.Link) bool {
	own := l.Config.Link
	return own.LogFile == c.LogFile && own.LogFormat == c.LogFormat && own.LogDateFormat == c.LogDateFormat
}

// findInput picks the log file or, for the packaged service where that is no file, the journal.
func (l *Log) findInput() saltlog.Source {
	c := l.Config
	options := saltlog.Options{Format: c.Link.LogFormat, DateFormat: c.Link.LogDateFormat, Zone: l.zone}
	info, err := os.Stat(c.Link.LogFile)
	noFile := os.IsNotExist(err) || err == nil && !info.Mode().IsRegular() || c.Link.LogLevel == "quiet"
	if noFile && runtime.GOOS == "linux" && c.Dir == packagedDir {
		// logrotate leaves no file until Salt next writes.
		if _, err := os.Stat("/run/systemd/system"); err == nil && !saltlog.IsRotated(c.Link.LogFile) {
			return saltlog.Journal(daemon.Minion.Unit, options, l.Reach)
		}
	}
	if c.Link.LogFile == "" || strings.Contains(c.Link.LogFile, "://") {
		return nil
	}
	return saltlog.File(c.Link.LogFile, options, l.Reach)
}

// Poll reads what is new. Whatever changes the state holds mu; one poll runs at a time.
func (l *Log) Poll(ctx context.Context, mu sync.Locker) {
	if !l.Polled {
		l.input = l.findInput()
	}
	if l.input == nil {
		mu.Lock()
		defer mu.Unlock()
		l.Polled, l.Problem = true, "the minion logs to no file"
		return
	}
	notes, err := l.input.Poll(ctx, func(e saltlog.Entry) {
		if e.At.IsZero() && l.Polled {
			// A line with no time, caught as it is written, can be given one.
			e.At = time.Now().Round(0)
			e.Stamp = e.At.Format(time.DateTime)
		}
		mu.Lock()
		defer mu.Unlock()
		l.Read(e)
	})
	mu.Lock()
	defer mu.Unlock()
	l.Polled, l.Name, l.Problem, l.notes = true, l.input.Name(), "", source.Union(l.notes, notes)
	if err != nil {
		l.Problem = err.Error()
	}
	l.Settle(time.Now().Add(-burstTime))
}

// Notes say what limits the entries.
func (l *Log) Notes() []string { return slices.Concat(l.notes, l.Reader.Notes()) }

// Trim keeps a log that is followed for long from outgrowing what it held at first.
func (l *Log) Trim() {
	keep := max(l.filled, KeepsLines)
	if len(l.Entries) <= keep+KeepsLines {
		return
	}
	for _, entry := range l.Entries[:len(l.Entries)-keep] {
		delete(l.keys, entry.Key)
	}
	l.Entries = slices.Clone(l.Newest(keep))
}
