//go:build linux

package history

import (
	"bufio"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"saltlink/e2e/lab"
)

const (
	samples  = "../../probes/saltlog/testdata"
	gigabyte = 1 << 30
	// stretch is about how much debug output lies between two losses of a minion that flaps every 30 s.
	stretch = 32 << 10
)

// writeDebugLog repeats a real daemon's debug lines up to now, with a failover after every so many stretches, and
// counts those.
func writeDebugLog(path string, size, stretchesPerSwitch int) (switches int) {
	var chatter []string
	length := 0
	lines := strings.SplitAfter(string(must(os.ReadFile(filepath.Join(samples, "healthy-3008.4-debug", "minion.log")))),
		"\n")
	for i := 0; length < stretch; i++ {
		if line := lines[i%len(lines)]; strings.Contains(line, "][DEBUG   ][") {
			chatter, length = append(chatter, line[len(time.DateTime):]), length+len(line)
		}
	}
	file := must(os.Create(path))
	defer file.Close()
	out := bufio.NewWriterSize(file, 1<<20)
	now := time.Now()
	for left := size / length; left >= 0; left-- {
		stamp := now.Add(-time.Duration(left) * 30 * time.Second).Format(time.DateTime)
		from, to := 1+switches%2, 2-switches%2
		say := func(format string, args ...any) {
			fmt.Fprintf(out, stamp+",000 [salt.minion      :284 ][INFO    ][4120] "+format+"\n", args...)
		}
		say("Running scheduled job: __master_alive_m%d.example.com with jid 20260304031245120345", from)
		if left%stretchesPerSwitch == 0 {
			switches++
			say("Connection to master m%d.example.com lost", from)
			say("Trying to tune in to next master from master-list")
			say("Moving possibly failed master m%d.example.com to the end of the list of masters", from)
			say("Re-initialising subsystems for new master m%d.example.com", to)
			say("Minion is ready to receive requests!")
		}
		for _, line := range chatter {
			must(out.WriteString(stamp))
			must(out.WriteString(line))
		}
	}
	must(0, out.Flush())
	return switches
}

// A contender is a command whose output must hold a text, with the times and the peak memory of its runs.
type contender struct {
	args   []string
	wanted string
	times  []time.Duration
	peakMB float64
}

// race runs the contenders in turn, so that they meet the same load.
func race(b *testing.B, rounds int, contenders ...*contender) {
	for range rounds {
		for _, c := range contenders {
			command, start := exec.Command(c.args[0], c.args[1:]...), time.Now()
			output, _ := command.CombinedOutput()
			c.times = append(c.times, time.Since(start))
			if !strings.Contains(string(output), c.wanted) {
				b.Fatalf("%v did not print %q:\n%.2000s", c.args, c.wanted, output)
			}
			c.peakMB = max(c.peakMB, float64(command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)/1024)
		}
	}
}

func (c *contender) medianMillis() float64 {
	slices.Sort(c.times)
	return c.times[len(c.times)/2].Seconds() * 1000
}

// BenchmarkHistory reads a 1 GB debug log with a switch every hour.
func BenchmarkHistory(b *testing.B) { benchmarkHistory(b, 120) }

// BenchmarkHistoryFlapping reads a 1 GB debug log with a switch every 30 s.
func BenchmarkHistoryFlapping(b *testing.B) { benchmarkHistory(b, 1) }

func benchmarkHistory(b *testing.B, stretchesPerSwitch int) {
	log := filepath.Join(b.TempDir(), "minion")
	switches := writeDebugLog(log, gigabyte, stretchesPerSwitch)
	found := fmt.Sprintf("\n%d switches", switches)
	saved := &contender{args: []string{must(lab.Build()), "history", "--log", log}, wanted: found}
	own := &contender{args: commandOn(b, log, "history"), wanted: found}
	grep := &contender{args: []string{"grep", "-cF", "Connection to master", log}, wanted: fmt.Sprintln(switches)}
	race(b, 5*b.N, saved, own, grep)
	b.ReportMetric(max(saved.medianMillis(), own.medianMillis()), "history-ms")
	b.ReportMetric(grep.medianMillis(), "grep-ms")
	b.ReportMetric(max(saved.peakMB, own.peakMB), "history-MB")
	b.ReportMetric(float64(switches), "switches")
	b.Logf("with --log: %.0f ms, %.0f MB; from the config: %.0f ms, %.0f MB", saved.medianMillis(), saved.peakMB,
		own.medianMillis(), own.peakMB)
}

// BenchmarkMerge makes one timeline of a day's logs of 2,000 minions, which all fail over once an hour.
func BenchmarkMerge(b *testing.B) {
	const minions, hours = 2000, 24
	dir, args := b.TempDir(), []string{must(lab.Build()), "history"}
	for i := range minions {
		var log strings.Builder
		for hour := range hours {
			at := time.Date(2026, 3, 4, hour, 12, i%30, 0, time.UTC).Format(time.DateTime)
			for _, message := range []string{
				fmt.Sprintf("Connection to master m%d lost", 1+hour%2),
				fmt.Sprintf("Moving possibly failed master m%d to the end of the list of masters", 1+hour%2),
				fmt.Sprintf("Re-initialising subsystems for new master m%d", 2-hour%2),
				"Minion is ready to receive requests!",
			} {
				fmt.Fprintf(&log, "%s,000 [salt.minion      :284 ][INFO    ][4120] %s\n", at, message)
			}
		}
		path := filepath.Join(dir, fmt.Sprint(i))
		must(0, os.WriteFile(path, []byte(log.String()), 0o600))
		args = append(args, "--log", fmt.Sprintf("web%d=%s", i, path))
	}
	merge := &contender{args: args, wanted: "23:12:00 to 23:12:29, 2000 minions left m2 for m1"}
	race(b, 5*b.N, merge)
	b.ReportMetric(merge.medianMillis(), "merge-ms")
	b.ReportMetric(merge.peakMB, "merge-MB")
}

// BenchmarkCheckWithLargeLog checks a minion that is down. That is the shortest check, so the log weighs most in it.
func BenchmarkCheckWithLargeLog(b *testing.B) {
	var contenders []*contender
	for _, size := range []int{gigabyte, 0} {
		log := filepath.Join(b.TempDir(), "minion")
		writeDebugLog(log, size, 120)
		contenders = append(contenders, &contender{args: commandOn(b, log, "check"), wanted: "minion-down"})
	}
	race(b, 101*b.N, contenders...)
	b.ReportMetric(contenders[0].medianMillis(), "large-ms")
	b.ReportMetric(contenders[1].medianMillis(), "small-ms")
}

// commandOn makes the command line for a minion that does not run and has that log. Its state directory lies beside the
// log.
func commandOn(t testing.TB, log string, args ...string) []string {
	master := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { _ = master.Close() })
	go func() {
		for conn, err := master.Accept(); err == nil; conn, err = master.Accept() {
			_ = conn.Close()
		}
	}()
	dir := filepath.Join(filepath.Dir(log), "conf")
	must(0, os.MkdirAll(dir, 0o700))
	config := fmt.Sprintf("id: web01\nmaster: %s\nlog_file: %s\nsock_dir: %[3]s/run\npidfile: %[3]s/pid\npki_dir: "+
		"%[3]s/pki\n", master.Addr(), log, dir)
	must(0, os.WriteFile(filepath.Join(dir, "minion"), []byte(config), 0o600))
	return append([]string{must(lab.Build()), "-c", dir, "--state-dir", filepath.Join(filepath.Dir(log), "state")},
		args...)
}
