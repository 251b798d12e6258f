//go:build linux

package main

import (
	"fmt"
	"testing"
	"time"

	"saltlink/e2e/lab"
)

func BenchmarkFailover(b *testing.B) {
	l := startLab(b)
	minion, on := l.Minion, 0
	failover := func() float64 {
		took := millis(func() { run(b, saltlink(l, "failover", "--yes", "-c", minion.ConfigDir)...) })
		on = (on + 1) % len(l.Masters)
		l.Masters[on].WaitPing(minion)
		return took
	}
	var failovers, repeats, restarts []float64
	for range 7 {
		// Moves that follow one another with no rest are slower, so they are measured apart.
		time.Sleep(1100 * time.Millisecond)
		failovers = append(failovers, failover())
	}
	for range 7 {
		repeats = append(repeats, failover())
	}
	for range 3 {
		on = (on + 1) % len(l.Masters)
		target := l.Masters[on]
		starts := target.Starts(minion)
		restarts = append(restarts, millis(func() {
			minion.WriteConfig("minion.d/master.conf",
				fmt.Sprintf("master: [%s, %s]\n", target.Entry, l.Masters[(on+1)%len(l.Masters)].Entry))
			minion.Start()
			for deadline := time.Now().Add(lab.Patience); target.Starts(minion) == starts &&
				time.Now().Before(deadline); {
				time.Sleep(5 * time.Millisecond)
			}
		}))
		target.WaitPing(minion)
	}
	b.ReportMetric(median(failovers), "failover-ms")
	b.ReportMetric(median(repeats), "repeat-ms")
	b.ReportMetric(median(restarts), "restart-ms")
}
