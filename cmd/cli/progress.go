package cli

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"saltlink/probes/saltlog"
)

// progressPause is the time between two lines of progress. Work that ends sooner shows none.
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
