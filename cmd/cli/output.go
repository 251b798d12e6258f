package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/term"

	"saltlink/backend/link"
	"saltlink/probes/saltlog"
)

// output is standard output. It keeps the first error, so that no command has to check its writes.
type output struct {
	to  io.Writer
	err atomic.Pointer[error]
}

func (o *output) Write(data []byte) (int, error) {
	n, err := o.to.Write(data)
	if err != nil {
		o.err.CompareAndSwap(nil, new(err))
	}
	return n, err
}

func (a *app) afterLostOutput(err, cause error) error {
	if errors.Is(err, cause) {
		err = nil
	}
	if isClosedPipe(cause) {
		return err
	}
	a.warn("cannot write the output: %v", cause)
	switch {
	case err == nil:
		return exit(exitTrouble)
	case errors.Is(err, exit(0)): // A verdict or an outcome, where 2 would say critical or failed.
		return exit(exitUnknown)
	default:
		return err
	}
}

// isClosedPipe tells that the reader of the output has had enough, which is no failure.
func isClosedPipe(err error) bool {
	const brokenPipe, pipeClosing = syscall.Errno(109), syscall.Errno(232)
	return errors.Is(err, syscall.EPIPE) ||
		runtime.GOOS == "windows" && (errors.Is(err, brokenPipe) || errors.Is(err, pipeClosing))
}

func (a *app) printJSON(document any) error {
	encoder := json.NewEncoder(a.stdout)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(document)
}

func (a *app) warn(format string, args ...any) {
	fmt.Fprintln(a.stderr, "saltlink:", link.Clean(fmt.Sprintf(format, args...)))
}

func isTerminal(stream any) bool {
	if out, ok := stream.(*output); ok {
		stream = out.to
	}
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// Work that ends within one pause shows no progress.
const progressPause = 300 * time.Millisecond

// showProgress keeps one line on a terminal that tells how much of the logs read under the returned context is done.
// The returned function wipes it.
func (a *app) showProgress(ctx context.Context) (context.Context, func()) {
	if !isTerminal(a.stderr) {
		return ctx, func() {}
	}
	var meter saltlog.Meter
	var showing sync.WaitGroup
	ended := make(chan struct{})
	showing.Go(func() {
		for shown := ""; ; {
			select {
			case <-time.After(progressPause):
			case <-ended:
				if shown != "" {
					fmt.Fprint(a.stderr, "\r", strings.Repeat(" ", len(shown)), "\r")
				}
				return
			}
			if line := progressLine(meter.Progress()); line != "" {
				shown = fmt.Sprintf("%-*s", len(shown), line)
				fmt.Fprint(a.stderr, "\r", shown)
			}
		}
	})
	return saltlog.WithMeter(ctx, &meter), func() { close(ended); showing.Wait() }
}

// progressLine is empty for less than a megabyte, so that it does not disturb a paste or ssh's questions.
func progressLine(done, total int64) string {
	switch {
	case done < 1e6:
		return ""
	case done > total:
		return fmt.Sprintf("Reading the log: %d MB", done/1e6)
	default:
		return fmt.Sprintf("Reading the log: %d%% of %d MB", done*100/total, total/1e6)
	}
}
