//go:build linux

package serve

import (
	"testing"
	"time"

	"saltlink/e2e/lab"
)

// BenchmarkServeAtRest measures serve with all that it can do switched on, beside a healthy minion with three masters.
func BenchmarkServeAtRest(b *testing.B) {
	l := lab.Start(b, lab.Spec{Masters: lab.Masters(3), Minions: []lab.MinionSpec{{}}})
	s := serve(b, l.Minion, "--guard", "--listen", "9845", "--textfile", l.Minion.Root+"/saltlink.prom")
	const warmUp, span = 3 * time.Second, 20 * time.Second
	time.Sleep(warmUp)
	pid := s.cmd.Process.Pid
	before, minionBefore, began := lab.CPUTime(lab.Family(pid)...), lab.CPUTime(l.Minion.Pid()), time.Now()
	for b.Loop() {
		time.Sleep(span)
	}
	b.ReportMetric(100*float64(lab.CPUTime(lab.Family(pid)...)-before)/float64(time.Since(began)), "%core")
	b.ReportMetric(100*float64(lab.CPUTime(l.Minion.Pid())-minionBefore)/float64(time.Since(began)), "minion-%core")
	b.ReportMetric(megabytes(b, pid, "VmHWM"), "MB")
}
