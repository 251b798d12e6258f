//go:build linux

package lab

import (
	"encoding/json"
	"regexp"
	"slices"
	"sync"
	"time"
)

// Job is one that a master has published.
type Job struct {
	ID     string
	Master *Master
}

// Publish starts a job on the minions that the glob matches, and does not wait for its return.
func (m *Master) Publish(glob, function string, args ...string) (Job, error) {
	job := Job{Master: m}
	answer, err := m.client().call(m,
		request{Minion: glob, Function: function, Args: args, Timeout: 20, NoWait: true})
	if err == nil {
		err = json.Unmarshal([]byte(answer), &job.ID)
	}
	return job, err
}

// Returned tells whether the job's own master has had the minion's return.
func (j Job) Returned(minion *Minion) bool {
	return j.Master.Events("salt/job/"+j.ID+"/ret/"+minion.ID) > 0
}

var startedJob = regexp.MustCompile(`Executing command \S+ with jid (\d+)`)

// Began tells whether the minion has begun the job. Its log must be at the level info.
func (j Job) Began(minion *Minion) bool {
	return slices.ContainsFunc(startedJob.FindAllStringSubmatch(minion.Log(), -1), func(match []string) bool {
		return match[1] == j.ID
	})
}

// KeepBusy has each master publish a short job to every minion so often, until stop returns the jobs.
// A master that does not answer publishes nothing.
func (l *Lab) KeepBusy(every time.Duration) (stop func() []Job) {
	var (
		mu      sync.Mutex
		jobs    []Job
		running sync.WaitGroup
	)
	done := make(chan struct{})
	for _, master := range l.Masters {
		running.Go(func() {
			for ticks := time.Tick(every); ; {
				if job, err := master.Publish("*", "test.ping"); err == nil {
					mu.Lock()
					jobs = append(jobs, job)
					mu.Unlock()
				}
				select {
				case <-done:
					return
				case <-ticks:
				}
			}
		})
	}
	stop = sync.OnceValue(func() []Job { close(done); running.Wait(); return jobs })
	l.t.Cleanup(func() { stop() })
	return stop
}
