package source

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"saltlink/probes/config"
	"saltlink/probes/daemon"
	"saltlink/probes/saltlog"
)

// packagedDir is the config of the unit that Salt's packages install.
const packagedDir = "/etc/salt"

// never is later than any line of a log.
var never = time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)

type Log struct {
	reader
	Config config.Config
	Reach  saltlog.Reach
	// Polled means that it has been read once. Name is that of its file or journal, and Problem why that failed.
	Polled        bool
	Name, Problem string
	options       saltlog.Options
	// input is nil until the first poll, and after it where there is no log.
	input saltlog.Source
	notes []string
	// filled counts the entries that the whole log gave when it was first read.
	filled int
}

func newLog(c config.Config, reach saltlog.Reach, zone *time.Location) *Log {
	options := saltlog.Options{Format: c.Link.LogFormat, DateFormat: c.Link.LogDateFormat, Zone: zone}
	return &Log{reader: reader{keys: map[string]int32{}}, Config: c, Reach: reach, options: options}
}

// LogEnd returns the end of the log that the config names. It reads nothing yet.
func LogEnd(c config.Config) *Log { return newLog(c, saltlog.End, nil) }

// WholeLog reads all of the log that the config names. A nil zone is the one that fits the file.
func WholeLog(ctx context.Context, c config.Config, zone *time.Location) (*Log, error) {
	l := newLog(c, saltlog.Whole, zone)
	l.Poll(ctx, new(sync.Mutex))
	l.filled = len(l.Entries)
	return l, ctx.Err()
}

// SavedLog reads what the parts say of a minion's links, and passes every entry on to also.
// With saltlog.ErrSomeUnread, the log is still good.
func SavedLog(
	ctx context.Context, parts []saltlog.Input, o saltlog.Options, until time.Time, also func(saltlog.Entry),
) (l *Log, err error) {
	l = newLog(config.Config{}, saltlog.Whole, nil)
	l.until = until
	l.notes, err = saltlog.Read(ctx, parts, o, l.nextPart, func(e saltlog.Entry) {
		if also(e); !e.OfMaster && e.Kind < saltlog.SignInTimedOut {
			l.Read(e)
		}
	})
	l.settle(never)
	return l, err
}

// Is tells whether the config names this log, in the same format.
func (l *Log) Is(c config.Link) bool {
	own := l.Config.Link
	return own.LogFile == c.LogFile && own.LogFormat == c.LogFormat && own.LogDateFormat == c.LogDateFormat &&
		own.LogWriter == c.LogWriter
}

// findInput picks the log file or, for the packaged service where that is no file, the journal.
func (l *Log) findInput() saltlog.Source {
	c := l.Config
	info, err := os.Stat(c.Link.LogFile)
	noFile := os.IsNotExist(err) || err == nil && !info.Mode().IsRegular() || c.Link.LogLevel == "quiet"
	if noFile && runtime.GOOS == "linux" && (c.Dir == packagedDir || c.Dir == daemon.BundleDir) {
		// logrotate leaves no file until Salt next writes.
		if _, err := os.Stat("/run/systemd/system"); err == nil && !saltlog.IsRotated(c.Link.LogFile) {
			return saltlog.Journal(c.Daemon.Unit(c.Dir), l.options, l.Reach)
		}
	}
	if c.Link.LogFile == "" || strings.Contains(c.Link.LogFile, "://") {
		return nil
	}
	return saltlog.File(c.Link.LogFile, l.options, l.Reach)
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
		if own := l.Config.Link; own.SharedLog && (e.PID == 0 || e.PID != own.LogWriter) {
			return
		}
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
	l.Polled, l.Name, l.Problem, l.notes = true, l.input.Name(), "", Union(l.notes, notes)
	if err != nil {
		l.Problem = err.Error()
	}
	l.settle(time.Now().Add(-burstTime))
}

func (l *Log) Notes() []string {
	notes := slices.Clone(l.notes)
	if l.Config.Link.SharedLog {
		notes = append(notes, "The proxies share one log, so only the lines of this one's running daemon are read. "+
			"To read all, give it a log_file in "+l.Config.Key()+".")
	}
	if l.untimed {
		notes = append(notes, "Some log lines have no date and time that can be read without the minion's config, "+
			"so their events have none.")
	}
	if l.thinned {
		notes = append(notes, fmt.Sprintf("Only the newest %d switches and starts have their source lines. "+
			"For older ones, use --log with --until.", KeepsLines))
	}
	if !l.rewound.IsZero() {
		notes = append(notes, "The log's clock goes back at "+l.rewound.Format(time.DateTime)+
			". If it was written in another time zone, name that with --tz.")
	}
	return notes
}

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
