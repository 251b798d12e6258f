//go:build linux

package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"saltlink/e2e/lab"
	"saltlink/internal/list"
)

// busyMinion is one that is moved while its masters publish jobs.
type busyMinion struct {
	*lab.Lab
	on *lab.Master
	// long holds the long jobs, and named the ids of the returns that a result has called at risk.
	long  []lab.Job
	named []string
}

// TestMovesOfABusyMinion makes 4 moves on each setup, and 25 in the matrix.
func TestMovesOfABusyMinion(t *testing.T) {
	lab.OnSetups(t, []lab.Setup{lab.OldZeroMQ, lab.NewZeroMQ}, lab.EverySetup, func(t *testing.T, spec lab.Spec) {
		hourly := lab.Options{"function": "test.ping", "hours": 1}
		l := startWith(t, spec, lab.MinionSpec{Options: lab.Options{
			"master_alive_interval": 10, "log_level_logfile": "info",
			"schedule": lab.Options{"kept": hourly, "disabled": hourly},
		}})
		b := &busyMinion{Lab: l, on: l.Masters[0]}
		call(t, b.on, l.Minion, "schedule.add", "added", "function=test.echo", "hours=1", `job_args=["hunter2"]`)
		call(t, b.on, l.Minion, "schedule.disable_job", "disabled")
		stop, moves := l.KeepBusy(2*time.Second), lab.Pick(4, 25)
		for n := range moves {
			b.move(t, n)
			b.wantSchedule(t)
		}
		b.wantEveryLossNamed(t, append(stop(), b.long...))
		saved, err := os.ReadFile(filepath.Join(l.Minion.ConfigDir, "minion.d", "_schedule.conf"))
		if err != nil || !strings.Contains(string(saved), "hunter2") || strings.Contains(string(saved), "saltlink") {
			t.Errorf("a restart would not bring the schedule back as it is: %v\n%s", err, saved)
		}
	})
}

// move goes round a failover past a job that outlasts the wait, a failback after a job that does not, a reconnect,
// and plain moves.
func (b *busyMinion) move(t *testing.T, n int) {
	t.Helper()
	args, to, hops := []string{"failover"}, b.Masters[1-slices.Index(b.Masters, b.on)], 1
	var long lab.Job
	switch n % 6 {
	case 0:
		long, args = b.startLongJob(t, "6"), append(args, "--wait", "1s")
	case 1:
		long = b.startLongJob(t, "3")
	case 2:
		if args, to = []string{"reconnect", "--accept", "via-other-masters"}, b.on; b.on != b.Masters[0] {
			hops = 2
		}
	}
	if n%2 == 1 && to == b.Masters[0] {
		args[0] = "failback"
	}
	starts, pid := b.Minion.Starts(), b.Minion.Pid()
	result := act(t, b.Minion, append(args, "--yes")...).want(t, "succeeded")
	for _, job := range result.AtRisk {
		b.named = append(b.named, job.ID)
		wantWords(t, result.Message, job.ID)
	}
	if long.ID != "" {
		wantWords(t, result.run.Stderr, long.ID, "test.sleep", "Waiting")
	}
	if n%6 == 1 && (!long.Returned(b.Minion) || slices.Contains(b.named, long.ID)) {
		t.Errorf("the move did not wait for %s: %v", long.ID, result.run)
	}
	if lab.Matrix() && result.run.Took > 20*time.Second {
		t.Errorf("the move found no gap between the jobs: %v", result.run)
	}
	b.on = to
	to.WaitPing(b.Minion)
	lab.Eventually(t, "the start events arrive", func() bool { return b.Minion.Starts() >= starts+hops })
	if result.To != to.Entry || b.Minion.Pid() != pid || b.Minion.WaitAttached() != to {
		t.Fatalf("the minion is not on %s: %v", to.Entry, result.run)
	}
}

func (b *busyMinion) startLongJob(t *testing.T, seconds string) lab.Job {
	t.Helper()
	job, err := b.on.Publish(b.Minion.ID, "test.sleep", seconds)
	if err != nil {
		t.Fatal(err)
	}
	lab.Eventually(t, "the long job runs", func() bool {
		_, err := os.Stat(filepath.Join(b.Minion.CacheDir(), "proc", job.ID))
		return err == nil || job.Returned(b.Minion)
	})
	b.long = append(b.long, job)
	return job
}

func (b *busyMinion) wantSchedule(t *testing.T) {
	t.Helper()
	var jobs map[string]struct{ Enabled *bool }
	listed := call(t, b.on, b.Minion, "schedule.list", "show_all=True", "return_yaml=False")
	if err := json.Unmarshal([]byte(listed), &jobs); err != nil {
		t.Fatal(err, listed)
	}
	for name, enabled := range map[string]bool{
		"__mine_interval": true,
		"kept":            true, "added": true, "disabled": false,
	} {
		if job, found := jobs[name]; !found || (job.Enabled == nil || *job.Enabled) != enabled {
			t.Fatalf("the move has dropped or changed %s: %s", name, listed)
		}
	}
}

func (b *busyMinion) wantEveryLossNamed(t *testing.T, jobs []lab.Job) {
	t.Helper()
	began := list.Where(jobs, func(job lab.Job) bool { return job.Began(b.Minion) })
	var lost []string
	defer func() {
		t.Logf("%d jobs ran, %d returns were lost, and %d were named; lost: %v",
			len(began), len(lost), len(b.named), lost)
	}()
	lab.Eventually(t, "every job that was not named has returned", func() bool {
		lost = nil
		for _, job := range began {
			if !job.Returned(b.Minion) {
				lost = append(lost, job.ID)
			}
		}
		return !slices.ContainsFunc(lost, func(id string) bool { return !slices.Contains(b.named, id) })
	})
}

func TestAMissingMineJobIsNamed(t *testing.T) {
	lab.OnSetups(t, []lab.Setup{lab.OldZeroMQ}, lab.EveryZeroMQ[:3], func(t *testing.T, spec lab.Spec) {
		mine := lab.Options{"mine_functions": lab.Options{"test.ping": []int{}}}
		l := startWith(t, spec, lab.MinionSpec{Options: mine})
		minion, m1, m2 := l.Minion, l.Masters[0], l.Masters[1]
		check(t, minion).wantNo(t, "mine-job-missing")
		m1.AwaitLull()
		if err := probeBus(t, minion.ConfigDir, spec.Release).Disconnect(t.Context(), m1.Name); err != nil {
			t.Fatal(err)
		}
		m2.WaitPing(minion)
		check(t, minion).wantCause(t, "mine-job-missing", "warning").paste(t, l, minion.Daemon, "schedule.add")
		check(t, minion).wantNo(t, "mine-job-missing").wantHealthy(t, m2)
	})
}
