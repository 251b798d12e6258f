//go:build linux

package main

import (
	"bufio"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"saltlink/e2e/lab"
)

// startMasters moves the benchmark to the masters' host.
func startMasters(b *testing.B, masters int, minions ...lab.MinionSpec) *lab.Lab {
	site := lab.MasterSpec{Options: lab.Options{"worker_threads": nil}}
	l := lab.Start(b, lab.Spec{
		Addressing: lab.ByIPv4, Masters: slices.Repeat([]lab.MasterSpec{site}, masters), Minions: minions,
	})
	l.Binary()
	enter(b, l.MasterHost)
	return l
}

func onMaster(l *lab.Lab, master *lab.Master, args ...string) []string {
	return append(saltlink(l, "-c", master.ConfigDir, "--salt", l.Program("salt"), "master"), args...)
}

func wantIn(b *testing.B, output, text string) {
	b.Helper()
	if !strings.Contains(output, text) {
		b.Fatalf("want %q in %.2000s", text, output)
	}
}

func BenchmarkMissing(b *testing.B) {
	single := lab.MinionSpec{Mode: lab.Single, OwnHost: true}
	l := startMasters(b, 1, single, single, single)
	master, dead := l.Masters[0], l.Minions[2]
	dead.Kill()
	b.ReportMetric(medianMillis(11, func() {
		wantIn(b, run(b, onMaster(l, master, "--for", "0")...), dead.ID+"   absent")
	}), "view-ms")
	b.ReportMetric(medianMillis(3, func() {
		wantIn(b, run(b, l.Program("salt-run"), "-c", master.ConfigDir, "manage.down"), dead.ID)
	}), "manage-ms")
}

// subscribe holds a connection to the publish port from each address of its first line.
const subscribe = `
import resource, socket, sys
resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
greeting = b"\xff" + bytes(8) + b"\x7f\x03\x00NULL" + bytes(48) + b"\x04\x19\x05READY\x0bSocket-Type\x00\x00\x00\x03SUB"
held: list[socket.socket] = []
for address in sys.stdin.readline().split():
    held.append(socket.create_connection((sys.argv[1], 4505), source_address=(address, 0)))
    held[-1].sendall(greeting)
print(flush=True)
sys.stdin.read()
`

func BenchmarkLargeMaster(b *testing.B) {
	const minions = 10_000
	l := startMasters(b, 1, lab.MinionSpec{Mode: lab.Single})
	master := l.Masters[0]
	holder := l.MasterHost.Command(l.Python(), "-c", subscribe, master.Address)
	holder.Stderr = os.Stderr
	input, err := holder.StdinPipe()
	must(b, err)
	ready, err := holder.StdoutPipe()
	must(b, err)
	must(b, holder.Start())
	defer holder.Wait() //nolint:errcheck // It only has to end.
	defer input.Close()
	fmt.Fprintln(input, strings.Join(master.AddRecords(minions-1), " "))
	_, err = bufio.NewReader(ready).ReadString('\n')
	must(b, err)
	view := onMaster(l, master, "--for", "0")
	b.ReportMetric(medianMillis(5, func() { wantIn(b, run(b, view...), "10000 of 10000 accepted") }), "view-ms")
	b.ReportMetric(peakMegabytes(b, view...), "view-MB")
}

// BenchmarkDrain times whole drains of one minion, and takes the masters' work for each further one from drains of six.
func BenchmarkDrain(b *testing.B) {
	l := startMasters(b, 2, slices.Repeat([]lab.MinionSpec{{OwnHost: true}}, 6)...)
	on := 0
	drain := func(target string, count int) (took, work float64) {
		from, to := l.Masters[on], l.Masters[1-on]
		before := mastersTime(l)
		took = millis(func() {
			output := run(b, onMaster(l, from, "drain", target, "--yes", "--batch", "6", "--via-program",
				l.Binary())...)
			wantIn(b, output, fmt.Sprintf("%d minion", count))
		})
		work = (mastersTime(l) - before).Seconds() * 1000
		for _, minion := range l.Minions[:count] {
			to.WaitPing(minion)
		}
		on = 1 - on
		return took, work
	}
	var times, ofOne, ofSix []float64
	for range 4 {
		took, work := drain(l.Minion.ID, 1)
		times, ofOne = append(times, took), append(ofOne, work)
	}
	for range 3 {
		_, work := drain("*", 6)
		ofSix = append(ofSix, work)
	}
	b.ReportMetric(median(times), "one-ms")
	b.ReportMetric((median(ofSix)-median(ofOne))/5, "each-ms")
}

func mastersTime(l *lab.Lab) (total time.Duration) {
	for _, master := range l.Masters {
		total += lab.CPUTime(lab.Family(master.Pid())...)
	}
	return total
}
