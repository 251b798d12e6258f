//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"saltlink/e2e/terminal"
)

const settling, resting = 5 * time.Second, 30 * time.Second

func BenchmarkConsoleAtRest(b *testing.B) {
	l := startLab(b)
	args := saltlink(l, "-c", l.Minion.ConfigDir)
	console := exec.Command(args[0], args[1:]...)
	term := terminal.Start(b, console, 80, 24)
	term.Wait("connected")
	time.Sleep(settling)
	main, err := process.NewProcess(int32(console.Process.Pid))
	must(b, err)
	helpers, err := main.Children()
	must(b, err)
	family := append([]*process.Process{main}, helpers...)

	spent := processorSeconds(b, family)
	time.Sleep(resting)
	b.ReportMetric(100*(processorSeconds(b, family)-spent)/resting.Seconds(), "%core")
	// The helpers run the same binary, whose pages count once.
	resident := status(b, main, "VmRSS")
	for _, helper := range helpers {
		resident += status(b, helper, "RssAnon")
	}
	b.ReportMetric(resident*1024/1e6, "MB")
}

func processorSeconds(b *testing.B, family []*process.Process) (seconds float64) {
	for _, member := range family {
		times, err := member.Times()
		must(b, err)
		seconds += times.User + times.System
	}
	return seconds
}

// status reads a size in KiB from /proc/PID/status.
func status(b *testing.B, p *process.Process, field string) (size float64) {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Pid))
	must(b, err)
	_, rest, _ := strings.Cut(string(text), field+":")
	_, err = fmt.Sscan(rest, &size)
	must(b, err)
	return size
}
