//go:build linux

package remote

import (
	"os/exec"
	"slices"
	"testing"
	"time"
)

// BenchmarkCheckOverSSH gives the medians of a check and of `ssh HOST true`, taken in turns over one open control
// connection.
func BenchmarkCheckOverSSH(b *testing.B) {
	const runs = 21
	s := newStandIns(b, 1)
	s.alias("open", s.address, "ControlMaster auto", "ControlPersist 60", "ControlPath "+s.path("control"))
	config := s.path("ssh_config")
	b.Cleanup(func() { _ = exec.Command("ssh", "-F", config, "-O", "exit", "open").Run() })
	s.saltlink(0, "check", "-H", "open") // the connection and the upload
	for b.Loop() {
		var ours, bare []time.Duration
		for range runs {
			ours = append(ours, s.saltlink(0, "check", "-H", "open").Took)
			start := time.Now()
			s.run("ssh", "-F", config, "open", "true")
			bare = append(bare, time.Since(start))
		}
		slices.Sort(ours)
		slices.Sort(bare)
		b.ReportMetric(ours[runs/2].Seconds()*1000, "check-ms")
		b.ReportMetric(bare[runs/2].Seconds()*1000, "ssh-ms")
	}
}
