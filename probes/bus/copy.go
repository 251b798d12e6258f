package bus

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/vmihailenco/msgpack/v5"

	"saltlink/probes/internal/wire"
)

const (
	// maxListing is four times what Salt lets an event be by default.
	maxListing = 4 << 20
	// trimmed is what Salt puts in place of a value that makes an event too large.
	trimmed = "VALUE_TRIMMED"

	linkJobPrefix = "__master_"
	// Salt leaves a job's keys that begin with _ out of _schedule.conf, so a restart forgets all of these.
	nextRun, pausedFrom, heldMark = "_next_fire_time", "_saltlink_paused", "_saltlink_held"
	// timeLayout ends the msgpack extension in which Salt packs a time. It has the daemon's own zone.
	timeLayout = "20060102T15:04:05.000000"
)

// ErrNotScheduled means that a job is missing, or so new that the daemon has not yet set its next run.
var ErrNotScheduled = errors.New("the daemon has not scheduled the job")

// packed is a map whose values stay as Salt sent them.
type packed map[string]msgpack.RawMessage

// ScheduleCopy is the daemon's whole schedule. It holds the jobs' arguments, so it can only be handed back.
type ScheduleCopy struct{ entries packed }

// CopySchedule asks the daemon for its whole schedule.
func (c *Client) CopySchedule(ctx context.Context) (ScheduleCopy, error) {
	var listing []byte
	err := c.converse(ctx, func(ctx context.Context, t *talk) error {
		if err := t.insist(ctx, tagListRequest, wire.Fields{"func": "list", "where": nil}); err != nil {
			return err
		}
		return t.await(ctx, func(m message) bool { listing = m.listing; return m.schedule != nil })
	})
	if err != nil {
		return ScheduleCopy{}, err
	}
	var whole struct {
		Schedule packed `msgpack:"schedule"`
	}
	if listing == nil || bytes.Contains(listing, []byte(trimmed)) {
		return ScheduleCopy{}, errors.New("the schedule is too large for one event")
	}
	if err := msgpack.Unmarshal(listing, &whole); err != nil {
		return ScheduleCopy{}, fmt.Errorf("the schedule cannot be read: %w", err)
	}
	return ScheduleCopy{whole.Schedule}, nil
}

// job is nil for an entry that is a setting of the whole schedule.
func (s ScheduleCopy) job(name string) (job packed) {
	if msgpack.Unmarshal(s.entries[name], &job) != nil {
		return nil
	}
	return job
}

// manage sends orders to the scheduler, one after another. None is sent twice.
func (c *Client) manage(ctx context.Context, orders ...wire.Fields) error {
	for _, order := range orders {
		if err := c.deliver(ctx, tagListRequest, order); err != nil {
			return err
		}
	}
	return nil
}

// replace is the order that puts these entries into the live schedule. It writes no file.
func replace(entries wire.Fields) wire.Fields {
	return wire.Fields{"func": "reload", "schedule": wire.Fields{"schedule": entries}}
}

// editLinkJobs replaces those of Salt's alive and failback jobs that edit changes.
func (c *Client) editLinkJobs(ctx context.Context, now ScheduleCopy, edit func(name string, job packed) bool) error {
	edited := wire.Fields{}
	for name := range now.entries {
		if job := now.job(name); strings.HasPrefix(name, linkJobPrefix) && job != nil && edit(name, job) {
			edited[name] = job
		}
	}
	if len(edited) == 0 {
		return nil
	}
	return c.manage(ctx, replace(edited))
}

// postpone moves the job's next run, and tells whether it has one.
func (job packed) postpone(by time.Duration) bool {
	raw := job[nextRun]
	head := max(0, len(raw)-len(timeLayout))
	next, err := time.Parse(timeLayout, string(raw[head:]))
	if err == nil {
		job[nextRun] = next.Add(by).AppendFormat(slices.Clone(raw[:head]), timeLayout)
		delete(job, "_splay") // Salt would go by that time instead.
	}
	return err == nil
}

// PauseLinkJobs postpones the next run of the alive and failback jobs. So they go on by themselves, whatever becomes
// of the caller. PutBack ends the pause early. With ErrNotScheduled, call it again for the newest jobs.
func (c *Client) PauseLinkJobs(ctx context.Context, span time.Duration) error {
	now, err := c.CopySchedule(ctx)
	if err != nil {
		return err
	}
	var unscheduled error
	err = c.editLinkJobs(ctx, now, func(_ string, job packed) bool {
		// A job that has run since an earlier pause still has that mark.
		if from := job[pausedFrom]; from != nil && bytes.Compare(job["_last_run"], from) < 0 {
			job[nextRun] = from
		}
		if job[pausedFrom] = job[nextRun]; job.postpone(span) {
			return true
		}
		unscheduled = ErrNotScheduled
		return false
	})
	return errors.Join(err, unscheduled)
}

// HoldFailback postpones the failback job, or with no span switches it off. Salt makes the job anew at its next switch
// or start. It tells whether the job was held already.
func (c *Client) HoldFailback(ctx context.Context, span time.Duration) (wasHeld bool, err error) {
	now, err := c.CopySchedule(ctx)
	if err != nil {
		return false, err
	}
	unscheduled := ErrNotScheduled
	err = c.editLinkJobs(ctx, now, func(name string, job packed) bool {
		if name != tagFailback || job[pausedFrom] != nil || !job.postpone(span) {
			return false
		}
		unscheduled, wasHeld = nil, job[heldMark] != nil
		job[heldMark], job["enabled"] = packBool(true), packBool(span > 0)
		return !wasHeld
	})
	return wasHeld, errors.Join(err, unscheduled)
}

func packBool(value bool) msgpack.RawMessage {
	raw, _ := msgpack.Marshal(value) // A bool always packs.
	return raw
}

// SleepFunction is the function of the job that BlockFailback starts.
const SleepFunction = "test.sleep"

// BlockFailback keeps a failback job that does not exist yet from running, for the span. It starts a job of that name
// which only sleeps: Salt runs one job of a name at a time.
func (c *Client) BlockFailback(ctx context.Context, span time.Duration) error {
	const name = "__saltlink_sleep"
	job := wire.Fields{
		"name": tagFailback, "function": SleepFunction, "args": []int{int(span.Seconds())}, "maxrunning": 99,
		"return_job": false,
	}
	return c.manage(ctx, replace(wire.Fields{name: job}), wire.Fields{"func": "run_job", "name": name},
		wire.Fields{"func": "delete", "name": name, "persist": false})
}

// PutBack ends a pause, and restores each entry that has been dropped or changed since the copy. A switch does both,
// since it goes back to the schedule of the last time that Salt loaded its modules. It returns the names of those
// entries, and of any that the copy lacks. With save, Salt also writes the result to its _schedule.conf.
func (c *Client) PutBack(ctx context.Context, before ScheduleCopy, save bool) (restored, added []string, err error) {
	now, err := c.CopySchedule(ctx)
	if err != nil {
		return nil, nil, err
	}
	resumed := c.editLinkJobs(ctx, now, func(_ string, job packed) bool {
		from := job[pausedFrom]
		delete(job, pausedFrom)
		job[nextRun] = from
		return from != nil
	})
	entries := wire.Fields{}
	for name, raw := range before.entries {
		if !strings.HasPrefix(name, linkJobPrefix) && !maps.Equal(before.settings(name), now.settings(name)) {
			entries[name] = raw
		}
	}
	for name := range now.entries {
		if _, had := before.entries[name]; !had && before.entries != nil && !strings.HasPrefix(name, "__") {
			added = append(added, name)
		}
	}
	if restored = slices.Sorted(maps.Keys(entries)); len(restored) > 0 {
		orders := []wire.Fields{replace(entries)}
		if save {
			orders = append(orders, wire.Fields{"func": "save_schedule"})
		}
		err = c.manage(ctx, orders...)
	}
	slices.Sort(added)
	return restored, added, errors.Join(resumed, err)
}

// settings is what the operator has set in an entry, without what Salt notes or fills in as it runs the job.
func (s ScheduleCopy) settings(name string) map[string]string {
	job := s.job(name)
	if job == nil {
		return map[string]string{"": string(s.entries[name])}
	}
	settings := map[string]string{"enabled": string(packBool(true)), "maxrunning": "\x01"}
	for key, value := range job {
		if len(value) > 0 && !strings.HasPrefix(key, "_") &&
			!slices.Contains([]string{"name", "run", "splay", "jid_include", "skip_during_range"}, key) {
			settings[key] = string(value)
		}
	}
	return settings
}
