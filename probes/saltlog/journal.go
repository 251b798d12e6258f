package saltlog

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"time"

	"saltlink/internal/list"
)

const (
	// journalPause keeps journalctl from being run at every look.
	journalPause = 5 * time.Second
	cursorMark   = "-- cursor: "
)

type journal struct {
	unit    string
	reach   Reach
	scanner *scanner
	cursor  string
	polled  time.Time
	problem error
}

// Journal returns the source for a systemd unit's journal. Its entries have no pid: all are the service's own,
// and the journal may give the supervisor's.
func Journal(unit string, o Options, reach Reach) Source {
	return &journal{unit: unit, reach: reach, scanner: newScanner(o)}
}

func (j *journal) Name() string { return "the journal of " + j.unit }

func (j *journal) Poll(ctx context.Context, emit func(Entry)) ([]string, error) {
	if time.Since(j.polled) >= journalPause {
		j.problem = j.read(ctx, emit)
		j.polled = time.Now()
	}
	return nil, j.problem
}

func (j *journal) read(ctx context.Context, emit func(Entry)) error {
	args := []string{"--unit=" + j.unit, "--output=short-iso-precise", "--no-pager", "--quiet", "--show-cursor"}
	if j.cursor != "" {
		args = append(args, "--after-cursor="+j.cursor)
	} else if j.reach == End {
		args = append(args, "--lines=2000")
	}
	command := exec.CommandContext(ctx, "journalctl", args...)
	command.WaitDelay = time.Second
	var complaint, end lastBytes
	command.Stderr = &complaint
	output, err := command.StdoutPipe()
	if err != nil {
		return err
	}
	if err := command.Start(); err != nil {
		return err
	}
	_, err = j.scanner.scan(ctx, io.TeeReader(metered(ctx, output), &end), minEnd, true, func(e Entry) {
		e.PID = 0
		emit(e)
	})
	if at := bytes.LastIndex(end, []byte(cursorMark)); at >= 0 {
		j.cursor = string(bytes.TrimSpace(end[at+len(cursorMark):]))
	}
	if err := errors.Join(err, command.Wait()); err != nil {
		return fmt.Errorf("journalctl: %w: %s", err, bytes.TrimSpace(complaint))
	}
	if j.cursor == "" {
		return fmt.Errorf("%s is empty, or closed to this user", j.Name())
	}
	return nil
}

type lastBytes []byte

func (l *lastBytes) Write(p []byte) (int, error) {
	*l = list.Last(append(*l, list.Last(p, maxHeader)...), maxHeader)
	return len(p), nil
}
