package bus

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"time"

	"saltlink/probes/internal/wire"
	"saltlink/probes/release"
)

// Disconnect tells the minion that its link to master (named without a port) is lost. An error is a *SendError.
// Success means that the minion's bus carried the event, not that the minion moved.
func (c *Client) Disconnect(ctx context.Context, master string) error {
	return c.deliver(ctx, tagDisconnected, wire.Fields{"master": master})
}

// Failback tells the minion that its first master is back. It reports as Disconnect does.
func (c *Client) Failback(ctx context.Context, master string) error {
	return c.deliver(ctx, tagFailback, wire.Fields{"master": master})
}

// deliver sends the event once. A marker goes first, so that a frozen minion is not left an order to carry out when it
// thaws.
func (c *Client) deliver(ctx context.Context, tag string, data wire.Fields) error {
	written := false
	err := c.converse(ctx, func(ctx context.Context, t *talk) error {
		if err := t.ping(ctx); err != nil {
			return err
		}
		nonce := rand.Text()
		data[markerField] = nonce
		conn, err := t.send(ctx, tag, data)
		if written = conn != nil; err != nil {
			return err
		}
		return t.await(ctx, echoOf(nonce))
	})
	if err == nil {
		return nil
	}
	why := failed(err)
	return &SendError{Failure: why.Failure, Written: written, Detail: why.Detail}
}

// AnswersRoundTrip reports whether a release is known to answer RoundTrip.
//
// Deprecated: ask package release for the trait.
func AnswersRoundTrip(version string) bool {
	return release.Of(version, "").Has(release.AnswersRoundTrip)
}

// RoundTrip sends a harmless request to the current master over the daemon's own signed-in channel.
//
// The minion logs an error if master is not its current one, and an active-active minion does so for each of its
// others. On a dead link the request waits ahead of job returns, so it is for a user's request, not for polling.
func (c *Client) RoundTrip(ctx context.Context, master string) Answer {
	if !c.traits.Load().Has(release.AnswersRoundTrip) {
		return Answer{Failure: Unsupported, Detail: "this Salt release does not answer a round trip"}
	}
	answer := Answer{Failure: Timeout, Detail: "no answer came over the daemon's own channel"}
	err := c.converse(ctx, func(ctx context.Context, t *talk) error {
		start, id := time.Now(), rand.Text()
		if _, err := t.send(ctx, tagRequest+id+"/"+master, wire.Fields{"cmd": "_file_envs"}); err != nil {
			return err
		}
		return t.await(ctx, func(m message) bool {
			if m.returned == id && !m.timedOut {
				answer = Answer{Answered: true, Time: wire.Since(start)}
			}
			return m.returned == id
		})
	})
	if err != nil && !wire.IsTimeout(err) {
		return failed(err)
	}
	return answer
}

// listPatience is how long a listing may follow the echo of its request. A minion that has never signed in sends none.
const listPatience = 500 * time.Millisecond

// Schedule asks the minion's loop for its live schedule. Time is that of the loop's first sign of life.
func (c *Client) Schedule(ctx context.Context) Schedule { return c.schedule(ctx, true) }

// ScheduleOfOneLink is a quicker Schedule for a minion that is not active-active, and so sends one listing.
func (c *Client) ScheduleOfOneLink(ctx context.Context) Schedule { return c.schedule(ctx, false) }

func (c *Client) schedule(ctx context.Context, several bool) Schedule {
	var s Schedule
	err := c.converse(ctx, func(ctx context.Context, t *talk) error {
		start := time.Now()
		if err := t.insist(ctx, tagListRequest, wire.Fields{"func": "list", "where": nil}); err != nil {
			return err
		}
		s.Answer = Answer{Answered: true, Time: wire.Since(start)}
		expected := knownFraming(*c.traits.Load())
		s.OtherRelease = expected != unknownFraming && expected != t.framing
		if t.awaitFor(ctx, listPatience, s.merge) == nil && several {
			s.collect(ctx, t)
		}
		slices.SortFunc(s.Jobs, func(a, b Job) int { return strings.Compare(a.Name, b.Name) })
		return nil
	})
	if err != nil {
		s.Answer = failed(err)
	}
	return s
}

// collect merges the further listings, one for each master. The minion sends them all before it echoes a later marker.
func (s *Schedule) collect(ctx context.Context, t *talk) {
	nonce := rand.Text()
	if _, err := t.send(ctx, tagMarker, wire.Fields{markerField: nonce}); err == nil {
		// What was listed so far stands.
		_ = t.await(ctx, func(m message) bool { return !s.merge(m) && m.nonce == nonce })
	}
}

func (s *Schedule) merge(m message) bool {
	if m.schedule == nil {
		return false
	}
	s.Listed, s.OtherJobs = true, max(s.OtherJobs, m.schedule.OtherJobs)
	for _, job := range m.schedule.Jobs {
		if len(s.Jobs) < maxJobs && !slices.ContainsFunc(s.Jobs, func(j Job) bool { return j.Name == job.Name }) {
			s.Jobs = append(s.Jobs, job)
		}
	}
	return true
}

func readSchedule(r *wire.Reader) *Schedule {
	var s Schedule
	allDisabled := false
	entry := func(name string) {
		switch {
		case name == "enabled":
			allDisabled = isFalse(r.Value(0))
		case len(s.Jobs) < maxJobs &&
			(strings.HasPrefix(name, "__master_alive") || name == tagFailback || name == "__mine_interval"):
			s.Jobs = append(s.Jobs, readJob(r, name))
		case r.Value(0).Kind == wire.Map:
			s.OtherJobs++
		}
	}
	r.Map(func(key string) {
		if key == "schedule" {
			r.Map(entry)
		}
	})
	for i := range s.Jobs {
		s.Jobs[i].Disabled = s.Jobs[i].Disabled || allDisabled
	}
	return &s
}

func readJob(r *wire.Reader, name string) Job {
	job := Job{Name: name}
	units := map[string]float64{"seconds": 1, "minutes": 60, "hours": 3600, "days": 86400}
	r.Map(func(key string) {
		switch {
		case key == "function":
			job.Function = r.Text(maxName)
		case key == "enabled":
			job.Disabled = isFalse(r.Value(0))
		case key == heldMark:
			job.Held = true
		case key == "kwargs":
			job.readArguments(r)
		case units[key] > 0:
			job.Seconds += units[key] * min(max(r.Value(0).Number, 0), 1e9)
		}
	})
	return job
}

func (j *Job) readArguments(r *wire.Reader) {
	r.Map(func(key string) {
		switch key {
		case "master":
			j.Master = r.Text(maxName)
		case "connected":
			if v := r.Value(0); v.Kind == wire.Bool {
				j.Connected = &v.Bool
			}
		}
	})
}

func isFalse(v wire.Value) bool { return v.Kind == wire.Bool && !v.Bool }
