//go:build linux

package console

import (
	"fmt"
	"os/exec"
	"slices"
	"testing"
	"time"

	"saltlink/e2e/terminal"
)

// BenchmarkFirstFrame times the start of the process to the frame that shows the minion on its master.
func BenchmarkFirstFrame(b *testing.B) {
	d, console := standIns(b)
	for b.Loop() {
		b.ReportMetric(firstFrame(b, console), "answering-ms")
		for _, master := range d.Masters {
			master.Freeze()
		}
		b.ReportMetric(firstFrame(b, console), "silent-ms")
		for _, master := range d.Masters {
			master.Thaw()
		}
	}
}

// firstFrame returns the median of several starts, in milliseconds.
func firstFrame(b *testing.B, console func() *exec.Cmd) float64 {
	times := make([]float64, 11)
	for i := range times {
		cmd := console()
		began := time.Now()
		term := terminal.Start(b, cmd, 80, 24)
		waitOn(term, m1)
		times[i] = time.Since(began).Seconds() * 1000
		term.Type("q")
		term.Exit()
	}
	slices.Sort(times)
	b.Logf("from %.0f to %.0f ms", times[0], times[len(times)-1])
	return times[len(times)/2]
}

// BenchmarkOutputAtRest counts what a console on a healthy minion writes to the terminal. The minion has
// only just started, which is the worst case: its lanes and sparklines are still growing.
func BenchmarkOutputAtRest(b *testing.B) {
	const settling, span = 3 * time.Second, 20 * time.Second
	_, console := standIns(b)
	terminals := map[string]*terminal.Terminal{}
	for _, size := range [][2]int{{80, 24}, {250, 70}} {
		terminals[fmt.Sprintf("%dx%d-B/s", size[0], size[1])] = terminal.Start(b, console(), size[0], size[1])
	}
	time.Sleep(settling)
	for b.Loop() {
		before := map[string]int{}
		for unit, term := range terminals {
			before[unit] = len(term.Written())
		}
		time.Sleep(span)
		for unit, term := range terminals {
			b.ReportMetric(float64(len(term.Written())-before[unit])/span.Seconds(), unit)
		}
	}
}
