package action

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"saltlink/backend/link"
	"saltlink/internal/list"
	"saltlink/probes/bus"
	"saltlink/probes/process"
	"saltlink/probes/release"
	"saltlink/probes/resources"
)

const (
	// shortJob is how long a child of the daemon is waited for that no master is known to wait for.
	// A job has no file while it starts and returns, and engines have none at all.
	shortJob = 5 * time.Second
	// startTime is how long a job takes to write its file.
	startTime = 500 * time.Millisecond
	// namedJobs is how many jobs a line of progress or of a plan names.
	namedJobs     = 10
	progressEvery = 5 * time.Second
)

var errThreads = errors.New("with multiprocessing off, this release of Salt keeps the files of jobs that have ended")

// job is a child of the daemon, or one of its threads.
type job struct {
	resources.JobFile
	started time.Time
	// own marks the job that runs this program.
	own bool
	// done marks one that seems to have written its file and removed it. On 3007.16 it lingers for 30 s.
	done bool
}

// published tells that a master waits for the return. Salt drops it if the minion is then on another.
// The return of a scheduled job goes to any master.
func (j job) published() bool { return j.ID != "" && j.Schedule == "" }

// movesMinion tells Salt's alive and failback jobs.
func (j job) movesMinion() bool {
	return strings.HasPrefix(j.Schedule, "__master_") && j.Function != bus.SleepFunction
}

func (j job) blocksFailback() bool {
	return strings.HasPrefix(j.Schedule, "__master_") && j.Function == bus.SleepFunction
}

func (j job) short() bool {
	return time.Since(j.started) < shortJob && !j.own && !j.done && !j.blocksFailback()
}

func (j job) awaited() bool { return j.published() && !j.own }

func (j job) running() link.RunningJob {
	age := max(time.Since(j.started).Round(time.Millisecond), time.Millisecond)
	return link.RunningJob{ID: j.ID, Function: j.Function, Age: link.Millis(age)}
}

// readJobs lists what it can, also with an error.
func (ownHost) readJobs(ctx context.Context, seen link.Observation) ([]job, error) {
	children, lineage := process.Children(ctx, seen.PID()), process.Lineage(ctx)
	files, changed, err := resources.JobFiles(ctx, seen.PID(), seen.Config.Link.CacheDir)
	var jobs []job
	for _, child := range children {
		file, found := list.Find(files, func(f resources.JobFile) bool {
			return f.PID == child.PID && f.Written.After(child.Started.Add(-time.Second))
		})
		file.PID = child.PID
		done := !found && changed.After(child.Started) && time.Since(child.Started) > startTime
		jobs = append(jobs, job{file, child.Started, slices.Contains(lineage, child.PID), done})
	}
	for _, file := range files {
		switch thread := (job{JobFile: file, started: file.Written}); {
		case file.PID != seen.PID() || file.Written.Before(seen.Process.Daemon.Started):
		case thread.published() && !seen.SaltHas(release.RemovesJobFiles):
			err = cmp.Or(err, errThreads)
		default:
			// A thread cannot be told from the one that runs this program.
			thread.own = lineage[0] == file.PID && strings.HasPrefix(file.Function, "cmd.")
			jobs = append(jobs, thread)
		}
	}
	return jobs, err
}

func (ownHost) watchJobs(ctx context.Context, seen link.Observation) (stop func() []resources.JobFile) {
	return resources.WatchJobFiles(ctx, seen.PID(), seen.Config.Link.CacheDir)
}

// jobs lists them, each with what an earlier look knew of it: a job removes its file before it returns.
func (j *journey) jobs(ctx context.Context) []job {
	jobs, _ := j.host.readJobs(ctx, j.Observation) // The plan has told of an error.
	returns := j.returns(time.Time{})
	for i, now := range jobs {
		known := j.known[now.PID]
		switch {
		case now.ID != "":
			j.known[now.PID] = now
		case known.published() && known.started.Sub(now.started).Abs() < time.Second &&
			!slices.ContainsFunc(returns, func(r bus.Return) bool { return r.ID == known.ID }):
			jobs[i] = known
		}
	}
	return jobs
}

func runningOf(jobs []job) []link.RunningJob { return list.Map(jobs, job.running) }

func describeJobs(jobs []link.RunningJob) string {
	text := strings.Join(list.Map(jobs[:min(len(jobs), namedJobs)], link.RunningJob.String), ", ")
	if more := len(jobs) - namedJobs; more > 0 {
		text += fmt.Sprintf(" and %d more", more)
	}
	return text
}

// planJobs tells of the jobs that run now.
func (j *journey) planJobs(ctx context.Context, d *draft) {
	jobs, err := j.host.readJobs(ctx, j.Observation)
	if err != nil {
		d.Steps = append(d.Steps, fmt.Sprintf("Running jobs cannot be listed: %v. Their returns may be lost.", err))
	}
	if d.Jobs = runningOf(list.Where(jobs, job.awaited)); len(d.Jobs) == 0 {
		return
	}
	step := "Running now: " + describeJobs(d.Jobs) + ". The move waits up to " + link.Span(waitOf(d.Request)) +
		". A job that still runs then may lose its return."
	if !j.working() {
		step = "Running now: " + describeJobs(d.Jobs) +
			". The connection is broken, so the move does not wait. These jobs may lose their returns."
	}
	d.Steps = append(d.Steps, step)
}

func waitOf(request link.Request) time.Duration {
	return cmp.Or(request.Wait.Duration(), link.DefaultWait)
}

// working tells that jobs still arrive on a link that the move ends.
func (j *journey) working() bool {
	return j.landed != nil && j.Mode() == link.ModeFailover || slices.ContainsFunc(j.leaves, func(name string) bool {
		_, attached := j.attachment.To(name)
		_, broken := j.snapshot.BrokenStep(name)
		return attached && !broken
	})
}

// awaitJobs waits for the published jobs of a working link, until the time is up or ctx ends. It changes nothing.
func (j *journey) awaitJobs(ctx context.Context, say func(string)) {
	var told time.Time
	poll(ctx, func() bool {
		if !j.working() || !time.Now().Before(j.waitUntil) {
			return true
		}
		jobs := list.Where(j.jobs(ctx), job.awaited)
		if len(jobs) > 0 && time.Since(told) > progressEvery {
			told = time.Now()
			say(fmt.Sprintf("Waiting up to %s for %s: %s", link.Span(time.Until(j.waitUntil).Round(time.Second)),
				link.Count(len(jobs), "running job", "running jobs"), describeJobs(runningOf(jobs))))
		}
		return len(jobs) == 0
	})
}

// noteLosses lists the jobs whose return a switch may have cost. It began at since, and had a new link by linked.
// The daemon drops a return that is meant for another master than now, and any while it has no link.
// A job that begins while there is no link never hands its return over, and only its file tells of it.
func (j *journey) noteLosses(
	ctx context.Context, files func() []resources.JobFile, left bool, now string, since, linked time.Time,
) {
	exposed := func(b job) bool { return b.started.Before(linked) && (left || b.started.After(since)) }
	patient, cancel := context.WithTimeout(ctx, shortJob)
	defer cancel()
	// A job that came just before the event has yet to write its file, or to return.
	poll(patient, func() bool {
		return !slices.ContainsFunc(j.jobs(patient), func(b job) bool { return exposed(b) && b.ID == "" && b.short() })
	})
	begun, jobs, returns := files(), j.jobs(ctx), j.returns(since)
	lost := runningOf(list.Where(jobs, func(b job) bool { return exposed(b) && b.published() }))
	for _, file := range begun {
		if file.Schedule == "" && !slices.ContainsFunc(jobs, func(b job) bool { return b.ID == file.ID }) &&
			!slices.ContainsFunc(returns, func(r bus.Return) bool { return r.ID == file.ID }) {
			lost = append(lost, link.RunningJob{ID: file.ID, Function: file.Function})
		}
	}
	for _, r := range returns {
		if r.At.Before(linked.Add(returnTime)) || r.Master != "" && r.Master != now && j.Mode() == link.ModeFailover {
			lost = append(lost, link.RunningJob{ID: r.ID, Function: r.Function})
		}
	}
	for _, one := range lost {
		if !slices.ContainsFunc(j.atRisk, func(other link.RunningJob) bool { return other.ID == one.ID }) {
			j.atRisk = append(j.atRisk, one)
		}
	}
}

func (j *journey) returns(since time.Time) []bus.Return {
	if j.bus == nil {
		return nil
	}
	return j.bus.Returns(since)
}
