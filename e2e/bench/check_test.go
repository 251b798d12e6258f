//go:build linux

package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"saltlink/probes/sockets"
)

const quickRuns, idleRuns = 301, 21

func BenchmarkCheck(b *testing.B) {
	l := startLab(b)
	check := saltlink(l, "check")
	// pip compiles what it installs, unless it is told not to. Salt would then compile itself at each start.
	cached := "import importlib.util as u, os, salt.minion as m; os.stat(u.cache_from_source(m.__file__))"
	run(b, l.Python(), "-B", "-c", cached)
	var calls [][]string
	for _, master := range l.Masters {
		calls = append(calls, []string{l.Program("salt-call"), "--local", "-c", privateConfig(b), "status.master",
			"master=" + master.Address})
	}
	b.ReportMetric(peakMegabytes(b, calls[0]...), "salt-call-MB")
	b.ReportMetric(medianMillis(3, func() {
		for _, call := range calls {
			run(b, call...)
		}
	}), "salt-calls-ms")
	b.ReportMetric(peakMegabytes(b, check...), "check-MB")
	proven := func() {
		if output := run(b, check...); strings.Contains(output, "unproven") {
			b.Fatal(output)
		}
	}
	b.ReportMetric(medianMillis(quickRuns, proven), "check-ms")
	// Checks in a row share a probe of the link each second. Here each needs its own.
	idle := make([]float64, idleRuns)
	for i := range idle {
		time.Sleep(1100 * time.Millisecond)
		idle[i] = millis(proven)
	}
	b.ReportMetric(median(idle), "idle-ms")

	gatherCrowd(b, l)
	b.ReportMetric(medianMillis(quickRuns, func() { run(b, check...) }), "crowded-ms")
	b.ReportMetric(peakMegabytes(b, check...), "crowded-MB")

	query := sockets.Query{PID: l.Minion.Pid(), Port: uint16(l.Masters[0].RequestPort - 1)}
	b.ReportMetric(medianMillis(quickRuns, func() {
		table := new(sockets.Reader).Read(b.Context(), query)
		if !slices.ContainsFunc(table.Sockets,
			func(s sockets.Socket) bool { return s.PID == query.PID && s.Remote.Port() == query.Port }) {
			b.Fatalf("the link is not in %+v", table)
		}
	}), "reader-ms")
	b.ReportMetric(medianMillis(quickRuns, func() {
		if output := run(b, "ss", "-tni", "dport = :4505 or dport = :4506"); !strings.Contains(output, ":4505") {
			b.Fatalf("the link is not in %s", output)
		}
	}), "ss-ms")
}

// privateConfig gives salt-call a root of its own: on the minion's bus, status.master would report each standby as
// lost.
func privateConfig(b *testing.B) string {
	dir := b.TempDir()
	must(b, os.WriteFile(filepath.Join(dir, "minion"),
		[]byte("id: peer\nenable_fqdns_grains: false\nenable_gpu_grains: false\nroot_dir: "+dir+"\n"), 0o600))
	return dir
}
