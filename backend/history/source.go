package history

import (
	"context"
	"os"
	"runtime"
	"strings"
	"time"

	"saltlink/probes/config"
	"saltlink/probes/saltlog"
)

const (
	// serviceUnit is the unit that Salt's packages install, for the config in packagedDir.
	serviceUnit = "salt-minion.service"
	packagedDir = "/etc/salt"
	// pollTime bounds a read that nobody waits for any more.
	pollTime = 30 * time.Second
)

// A logState is a log as far as it has been read.
type logState struct {
	config config.Config
	zone   *time.Location
	reach  saltlog.Reach
	// source is nil until the first poll, and after it where there is no log.
	source  saltlog.Source
	story   *story
	polled  bool
	name    string
	problem string
	notes   []string
	// filled counts the marks that the whole log gave when it was first read.
	filled int
}

func newLogState(c config.Config, reach saltlog.Reach, zone *time.Location) *logState {
	return &logState{config: c, zone: zone, reach: reach, story: newStory()}
}

func sameLog(a, b config.Link) bool {
	return a.LogFile == b.LogFile && a.LogFormat == b.LogFormat && a.LogDateFormat == b.LogDateFormat
}

// findSource picks the log file or, for the packaged service where that is no file, the journal.
func (l *logState) findSource() saltlog.Source {
	c := l.config
	options := saltlog.Options{Format: c.Link.LogFormat, DateFormat: c.Link.LogDateFormat, Zone: l.zone}
	info, err := os.Stat(c.Link.LogFile)
	noFile := os.IsNotExist(err) || err == nil && !info.Mode().IsRegular() || c.Link.LogLevel == "quiet"
	if noFile && runtime.GOOS == "linux" && c.Dir == packagedDir {
		// logrotate leaves no file until Salt next writes.
		if _, err := os.Stat("/run/systemd/system"); err == nil && !saltlog.IsRotated(c.Link.LogFile) {
			return saltlog.Journal(serviceUnit, options, l.reach)
		}
	}
	if c.Link.LogFile == "" || strings.Contains(c.Link.LogFile, "://") {
		return nil
	}
	return saltlog.File(c.Link.LogFile, options, l.reach)
}

// poll reads what is new. Whatever changes the state runs inside locked; one poll runs at a time.
func (l *logState) poll(ctx context.Context, locked func(func())) {
	if !l.polled {
		l.source = l.findSource()
	}
	if l.source == nil {
		locked(func() { l.polled, l.problem = true, "the minion logs to no file" })
		return
	}
	notes, err := l.source.Poll(ctx, func(e saltlog.Entry) {
		if e.At.IsZero() && l.polled {
			// A line with no time, caught as it is written, can be given one.
			e.At = time.Now().Round(0)
			e.Stamp = e.At.Format(time.DateTime)
		}
		locked(func() { l.story.read(e) })
	})
	locked(func() {
		l.polled, l.name, l.problem, l.notes = true, l.source.Name(), "", union(l.notes, notes)
		if err != nil {
			l.problem = err.Error()
		}
		l.story.settle(time.Now().Add(-burstTime))
	})
}

// readWhole reads all of the log apart from the timeline, which goes on with the log's end meanwhile.
func readWhole(ctx context.Context, c config.Config, zone *time.Location) (*logState, error) {
	whole := newLogState(c, saltlog.Whole, zone)
	whole.poll(ctx, func(change func()) { change() })
	whole.filled = len(whole.story.marks)
	return whole, ctx.Err()
}

func (t *Timeline) locked(change func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change()
}

// refresh reads what is new in the log, and in the store from since on. A disk that hangs holds it up only until ctx ends.
func (t *Timeline) refresh(ctx context.Context, since time.Time) error {
	select {
	case t.reading <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	done := make(chan struct{})
	go func() {
		defer func() { <-t.reading; close(done) }()
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), pollTime)
		defer cancel()
		var log *logState
		var sighting Sighting
		t.locked(func() { log, sighting = t.log, t.live.last })
		log.poll(ctx, t.locked)
		t.load(ctx, since)
		t.locked(func() {
			if log.problem == "" {
				log.story.confirm(sighting, t.setup)
			}
			t.announce()
		})
	}()
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// backfill replaces the log's end with all of it, once.
func (t *Timeline) backfill(ctx context.Context) error {
	select {
	case t.filling <- struct{}{}:
		defer func() { <-t.filling }()
	case <-ctx.Done():
		return ctx.Err()
	}
	var end *logState
	t.locked(func() { end = t.log })
	if end.reach == saltlog.Whole {
		return nil
	}
	whole, err := readWhole(ctx, end.config, nil)
	if err != nil {
		return err
	}
	t.locked(func() {
		if t.log == end {
			whole.story.changes += end.story.changes + 1
			t.log = whole
			t.announce()
		}
	})
	return nil
}
