package action

import (
	"context"
	"path/filepath"
	"time"

	"saltlink/backend/attach"
	"saltlink/backend/link"
	"saltlink/probes/release"
	"saltlink/probes/resources"
)

// A release that MixesUpSessions can subscribe with a session key that it has kept, and that is another master's.
// It then gets no jobs until it leaves that master. The only sign is that it did not authenticate before it subscribed.

const (
	// sessionTries bounds the arrivals at the target.
	sessionTries = 3
	// kernelTick is how far off a socket's age can be.
	kernelTick = 10 * time.Millisecond
)

func (s situation) warnOfOldSession(d *draft) {
	if s.SaltHas(release.MixesUpSessions) {
		d.Steps = append(d.Steps, "Over tcp, this release of Salt can come back to a master with an old session key, "+
			"and get no jobs. The minion may then be sent there again, through its other masters if it must. "+
			"If it does not answer afterwards, run `saltlink reconnect`.")
	}
}

// signInWatch tells of a link that has just been seen whether the minion authenticated before it subscribed.
// One with an old key authenticates too, for its requests, but only once it has loaded its modules.
type signInWatch func(attach.Link) link.Answer

// watchSignIn watches the master's cached key, which Salt opens each time that it authenticates.
func (ownHost) watchSignIn(ctx context.Context, seen link.Observation) signInWatch {
	first, err := resources.WatchOpens(ctx, seen.PID(), filepath.Join(seen.Config.Link.PKIDir, "minion_master.pub"))
	return func(l attach.Link) link.Answer {
		health := l.Socket.Health
		if err != nil || health == nil {
			return link.Unsure
		}
		opened := first()
		return link.AnswerOf(opened != nil && time.Since(*opened)+kernelTick > max(health.LastSent, health.LastData))
	}
}

// watchSession begins before an event, and ends with ctx.
func (j *journey) watchSession(ctx context.Context) signInWatch {
	if !j.SaltHas(release.MixesUpSessions) || j.Mode() != link.ModeFailover {
		return func(attach.Link) link.Answer { return link.Yes }
	}
	return j.host.watchSignIn(ctx, j.Observation)
}

// comeAgain plans one more way to the target on which the minion has landed, if its session key calls for that and the
// way is safe. Where the key is not known, only the first master is worth it, since it can be left for itself.
func (j *journey) comeAgain(landed attach.Link) bool {
	j.arrivals++
	switch {
	case j.newSessionKey == link.Yes, j.arrivals >= sessionTries:
		return false
	case j.newSessionKey == link.Unsure &&
		(j.arrivals > 1 || j.target != 0 || !j.heedsFailback() || j.request.Action == link.Reconnect):
		return false
	case j.byChance:
		return true
	}
	j.hops = j.route(j.orderAfter(landed), j.target)
	return j.hops != nil && len(j.doubtsAlong(landed.Master, j.hops)) == 0
}

// arrive ends a move on its target.
func (j *journey) arrive(ctx context.Context, from, landed attach.Link) *ending {
	message := arrival(from.Name, landed.Name)
	if j.newSessionKey == link.No {
		return &ending{link.Unverified, landed.Name, message + " But it did not authenticate there, so it may have " +
			"an old session key and get no jobs. If it does not answer, run `saltlink restart`."}
	}
	if j.arrivals > 1 {
		message += " It connected there more than once, to get a new session key."
	}
	return verified(ctx, j.daemon, landed.Name, message, landed.Name)
}
