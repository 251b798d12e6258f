package action

import (
	"context"
	"slices"
	"time"

	"saltlink/backend/attach"
	"saltlink/backend/link"
	"saltlink/probes/release"
	"saltlink/probes/sockets"
)

const (
	// youngLink is how long after a connection the minion still has requests of its own to make.
	youngLink = time.Second
	// settleTimeout is how long Salt keeps trying one request, by default.
	settleTimeout = 30 * time.Second
	// gapTime is how long a move looks for a gap between short jobs, once it no longer waits for long ones.
	gapTime = 2 * time.Second
	// raceGapTime is how long it looks for one where a job's return could strand the minion.
	raceGapTime = 10 * time.Second
	// returnTime is how long a return may take from the bus to the daemon's socket.
	returnTime = 250 * time.Millisecond
	// handOverTime is what that takes as a rule. A busy minion has gaps of this length, and none of returnTime.
	handOverTime = 50 * time.Millisecond
)

// needsLull tells that harm can come of leaving a master with a request under way,
// which then signs in by itself at the next one. That sign-in may overtake the minion's own.
func (s situation) needsLull() bool {
	return s.Salt.SignInRace && s.Mode() == link.ModeFailover || s.SaltHas(release.MixesUpSessions)
}

// warnOfRace names what waiting cannot prevent. It is no risk to accept,
// since a minion on a dead link takes no jobs as it is.
func (s situation) warnOfRace(d *draft) {
	if on := s.attachment.Links[0]; s.Salt.SignInRace && s.isDead(on) {
		d.Steps = append(d.Steps,
			"If a request still waits for "+on.Name+
				", this release of Salt may fail to authenticate with the next master, and then needs `saltlink "+
				"restart`.")
	}
}

// isDead tells that a request to the master would get no answer.
func (s situation) isDead(l attach.Link) bool {
	m, _ := s.snapshot.Master(l.Name)
	step, _ := s.snapshot.BrokenStep(l.Name)
	return m.Answers == link.No || step.Step == link.StepReturn || s.Sockets.Gone(l.Socket.Local.Addr())
}

// lull is what goes on in the minion at one moment.
type lull struct {
	attachment attach.Attachment
	// since is the time before which every return has been answered.
	since time.Time
	// racing: a request under way could strand the minion. due: so could the return that a job is about to send.
	racing, due bool
	// long: a published job runs. short: a job starts or returns, or one of Salt's own may move the minion.
	long, short bool
}

func (l lull) calm() bool { return !l.racing && !l.long && !l.short }

// settle pauses Salt's alive and failback jobs, and waits for a moment at which the minion can leave the links
// unharmed. It copies the schedule, and returns the last moment that it saw. The event must follow at once.
func (j *journey) settle(ctx context.Context, links []attach.Link, say func(string)) (now lull) {
	start, longUntil := time.Now(), time.Now()
	if j.working() && j.waitUntil.After(start) {
		longUntil = j.waitUntil
	}
	paused, pauseAt, told := false, start, start
	look := func() bool {
		now = j.lullNow(ctx, links, start)
		now.short = now.short || !paused && time.Since(start) < gapTime
		late := time.Since(longUntil)
		return (!now.racing || time.Since(start) >= settleTimeout) && (!now.long || late >= 0) &&
			(!now.short || late >= gapTime) && (!now.due || late >= raceGapTime)
	}
	poll(ctx, func() bool {
		if !time.Now().Before(pauseAt) {
			paused, pauseAt = j.pauseLinkJobs(ctx, time.Since(start)+pauseTime), time.Now().Add(pauseTime/3)
			if !paused && time.Since(start) < gapTime {
				pauseAt = time.Now().Add(scheduleRest)
			}
		}
		if time.Since(told) > progressEvery {
			told = time.Now()
			say("Waiting for a moment with no job and no request under way")
		}
		if !look() {
			return false
		}
		// The copy takes long enough for a job to come and return.
		j.copySchedule(ctx)
		return look()
	})
	return now
}

func (j *journey) lullNow(ctx context.Context, links []attach.Link, start time.Time) lull {
	began := time.Now()
	// The jobs are read last, so that one which starts unseen has the least time to return before the event.
	seen, quietFrom := j.daemon.Look(ctx, link.Links), began.Add(-returnTime)
	now, working, table := lull{attachment: attach.Of(seen), since: quietFrom}, j.working(), seen.Sockets.Sockets
	for _, b := range j.jobs(ctx) {
		now.long = now.long || working && b.awaited()
		now.short = now.short || b.movesMinion() || working && b.short()
		now.due = now.due || b.short() && time.Since(b.started) < 2*startTime
	}
	now.short = now.short || working && len(j.returns(quietFrom)) > 0
	now.due = j.needsLull() && working && (now.due || len(j.returns(began.Add(-handOverTime))) > 0)
	for _, l := range links {
		waiting := unanswered(l, table)
		if since := quietFrom.Add(-waiting); since.Before(now.since) {
			now.since = since
		}
		if j.isDead(l) && (!j.moved || j.Mode() != link.ModeFailover) {
			continue
		}
		// Only Linux tells the age of a link.
		young := l.Socket.Health == nil && j.moved && time.Since(start) < 2*youngLink ||
			slices.ContainsFunc(table, func(socket sockets.Socket) bool {
				return attach.SameSocket(socket, l.Socket) && socket.Health != nil && socket.Health.LastSent < youngLink
			})
		now.short = now.short || waiting > 0
		now.racing = now.racing || j.needsLull() && (waiting > 0 || young)
	}
	return now
}

// unanswered is 0 unless a request waits at the link's master, and then how long that has sent no answer.
func unanswered(l attach.Link, table []sockets.Socket) (longest time.Duration) {
	for _, socket := range table {
		if health := socket.Health; health != nil && socket.PID == l.Socket.PID && socket.Remote == l.Request &&
			health.LastSent < min(health.LastData, settleTimeout) {
			longest = max(longest, min(health.LastData, settleTimeout))
		}
	}
	return longest
}
