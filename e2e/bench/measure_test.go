//go:build linux

package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"saltlink/e2e/lab"
)

// startLab starts a failover minion on three masters, and moves the benchmark to the minion's host.
func startLab(b *testing.B) *lab.Lab {
	l := lab.Start(b, lab.Spec{Addressing: lab.ByIPv4, Masters: lab.Masters(3),
		Minions: []lab.MinionSpec{{}}})
	l.Binary()
	enter(b, l.Minion.Host)
	return l
}

// enter moves the benchmark's thread to the host. What it starts from then on is born there,
// without the milliseconds that `ip netns exec` would add to both sides of a ratio.
func enter(b *testing.B, to *lab.Host) {
	runtime.LockOSThread()
	home, err := os.Open("/proc/thread-self/ns/net")
	must(b, err)
	host, err := os.Open(filepath.Join("/run/netns", to.Namespace))
	must(b, err)
	defer host.Close()
	must(b, unix.Setns(int(host.Fd()), unix.CLONE_NEWNET))
	b.Cleanup(func() {
		defer home.Close()
		must(b, unix.Setns(int(home.Fd()), unix.CLONE_NEWNET))
		runtime.UnlockOSThread()
	})
}

func saltlink(l *lab.Lab, args ...string) []string {
	return append([]string{l.Binary(), "--state-dir", l.Minion.StateDir}, args...)
}

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// run runs a command that must succeed.
func run(b *testing.B, command ...string) string {
	b.Helper()
	output, err := exec.Command(command[0], command[1:]...).CombinedOutput()
	if err != nil {
		b.Fatalf("%s: %v\n%s", strings.Join(command, " "), err, output)
	}
	return string(output)
}

func millis(work func()) float64 {
	start := time.Now()
	work()
	return time.Since(start).Seconds() * 1000
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// medianMillis times work that many times.
func medianMillis(times int, work func()) float64 {
	all := make([]float64, times)
	for i := range all {
		all[i] = millis(work)
	}
	return median(all)
}

// peakMegabytes asks GNU time, because Linux counts a Go parent's own memory into the peak of its child.
func peakMegabytes(b *testing.B, command ...string) float64 {
	lab.NeedProgram(b, "time", "time")
	file := filepath.Join(b.TempDir(), "peak")
	run(b, append([]string{"time", "-f", "%M", "-o", file}, command...)...)
	text, err := os.ReadFile(file)
	must(b, err)
	kibibytes, err := strconv.ParseFloat(string(bytes.TrimSpace(text)), 64)
	must(b, err)
	return kibibytes * 1024 / 1e6
}
