package action

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"saltlink/backend/attach"
	"saltlink/backend/internal/wait"
	"saltlink/backend/link"
	"saltlink/internal/list"
	"saltlink/probes/bus"
)

const (
	sendTimeout = 10 * time.Second
	// hopTimeout is what one switch may take on a starved host, besides the time that Salt gives each master.
	hopTimeout = 30 * time.Second
	// signInTime is how long a new link may lack its request socket before it is believed without one.
	signInTime  = 3 * time.Second
	pollEvery   = 20 * time.Millisecond
	longestRest = 2 * time.Second
)

// step sends an event and waits for a new link, to the named master or to any.
func (j *journey) step(
	ctx context.Context, before attach.Attachment, name string, say func(string), send func(context.Context) error,
) (attach.Link, *ending) {
	j.blockFailback(ctx)
	moment := j.settle(ctx, before.Links, say)
	if why := j.reasonToStay(ctx, before, moment); why != "" {
		return attach.Link{}, &ending{link.Refused, namesOf(before), why}
	}
	ctx, end := context.WithCancel(ctx)
	defer end()
	files, session := j.host.watchJobs(ctx, j.Observation), j.watchSession(ctx)
	defer files()
	sending, cancel := context.WithTimeout(ctx, sendTimeout)
	err := send(sending)
	cancel()
	if err != nil && !errors.Is(err, bus.ErrMaybeDelivered) {
		stop := &ending{link.Refused, namesOf(before), fmt.Sprintf("The event did not reach the minion: %v.", err)}
		if j.moved {
			stop.outcome = link.Elsewhere
		}
		return attach.Link{}, stop
	}
	j.moved, j.landed = true, nil
	patient, cancel := context.WithTimeout(ctx, j.patience())
	defer cancel()
	landed, linked, seen, arrived := j.await(patient, before, name, session)
	if !arrived {
		j.noteLosses(ctx, files, true, "", moment.since, time.Now())
		return attach.Link{}, j.explain(seen, before, err)
	}
	j.landed = &landed
	_, same := before.To(landed.Name)
	j.noteLosses(ctx, files, !same && j.Mode() == link.ModeFailover, j.saltName(landed), moment.since, linked)
	return landed, nil
}

func (s situation) saltName(l attach.Link) string {
	if l.Master == attach.Unlisted {
		return l.Name
	}
	return s.Masters[l.Master].SaltName()
}

// reasonToStay judges the last look before the first event. The guard gives up no link that works for less than a
// calm moment, and tests a dead master once more.
func (j *journey) reasonToStay(ctx context.Context, before attach.Attachment, moment lull) string {
	switch {
	case j.moved:
		return ""
	case !moment.attachment.Same(before):
		return "The minion's connection has changed while the move waited. Run the command again."
	case !j.consent.Guard:
		return ""
	case j.request.Action == link.Failback && j.working() && !moment.calm():
		return "The minion is busy, and a move could lose the return of a job."
	case j.request.Action != link.Failover:
		return ""
	}
	from, _ := newSituation(j.daemon.Look(ctx, link.Linked)).snapshot.Master(before.Links[0].Name)
	if from.State != link.DeadLink {
		return before.Links[0].Name + " answers again, so the minion stays."
	}
	return ""
}

func (j *journey) patience() time.Duration {
	silent := slices.DeleteFunc(j.configuredOrder(), func(index int) bool { return j.prospectOf(index).lands() })
	return hopTimeout + time.Duration(1+3*len(silent))*j.Config.Link.AuthTimeout
}

// await polls until the daemon holds a new link, has signed in there, takes jobs, and still holds that link.
// since is when that link was first seen.
func (j *journey) await(
	ctx context.Context, before attach.Attachment, name string, session signInWatch,
) (landed attach.Link, since time.Time, seen link.Observation, arrived bool) {
	old := slices.Concat(before.Links, before.Rivals)
	arrived = poll(ctx, func() bool {
		if seen = j.daemon.Look(ctx, link.Links); seen.PID() != j.PID() {
			return true
		}
		now := attach.Of(seen)
		// A socket that has been seen gone may come back with the same ends, where the config fixes the source port.
		old = slices.DeleteFunc(old, func(l attach.Link) bool {
			return now.Known && !holds(now, l) && !slices.ContainsFunc(now.Rivals, sameAs(l))
		})
		fresh, found := list.Find(now.Links, func(l attach.Link) bool {
			return (name == "" || l.Name == name) && !slices.ContainsFunc(old, sameAs(l))
		})
		if !found {
			return false
		}
		if !sameAs(landed)(fresh) {
			since, j.newSessionKey = time.Now(), session(fresh)
		}
		landed = fresh
		return (landed.SignedIn || time.Since(since) > signInTime) && j.daemon.AwaitReady(ctx) &&
			holds(attach.Of(j.daemon.Look(ctx, link.Links)), landed)
	})
	return landed, since, seen, arrived && seen.PID() == j.PID()
}

func (j *journey) explain(seen link.Observation, before attach.Attachment, sendErr error) *ending {
	now := attach.Of(seen)
	switch on := namesOf(now); {
	case !now.Known:
		return &ending{
			link.Unverified, "",
			"The event was sent, and the daemon's sockets no longer tell where it is. See `saltlink check`.",
		}
	case seen.PID() != j.PID():
		return &ending{link.Failed, on, "The daemon ended after the event. See `saltlink check`."}
	case now.Same(before) && sendErr != nil:
		return &ending{
			link.Unverified, on,
			fmt.Sprintf("The minion is still on %s, and may yet act on the event: %v.", orNone(on), sendErr),
		}
	case now.Same(before):
		return &ending{link.Failed, on, fmt.Sprintf("The minion ignored the event, and is still on %s.", orNone(on))}
	case len(now.Links) < max(len(before.Links), 1):
		return &ending{
			link.Failed, on,
			fmt.Sprintf("The minion dropped its connection and has not made a new one in %s. See `saltlink check "+
				"--deep`.",
				link.Span(j.patience())),
		}
	default:
		return &ending{
			link.Unverified, on,
			fmt.Sprintf("The daemon holds a socket to %s, and was not seen to receive jobs there. See `saltlink "+
				"check`.",
				on),
		}
	}
}

func sameAs(a attach.Link) func(attach.Link) bool {
	return func(b attach.Link) bool { return attach.SameSocket(a.Socket, b.Socket) }
}

func holds(attachment attach.Attachment, l attach.Link) bool {
	return slices.ContainsFunc(attachment.Links, sameAs(l))
}

func namesOf(attachment attach.Attachment) string {
	return strings.Join(list.Map(attachment.Links, func(l attach.Link) string { return l.Name }), ", ")
}

// poll returns true as soon as done does, and false when ctx ends.
// It rests for as long as a reading took, so that on a slow host it does not starve the minion that it waits for.
func poll(ctx context.Context, done func() bool) bool {
	for start := time.Now(); !done(); start = time.Now() {
		if !wait.For(ctx, min(max(pollEvery, time.Since(start)), longestRest)) {
			return false
		}
	}
	return true
}
