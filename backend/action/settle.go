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
				", this release of Salt may fail to sign in at the next master, and then needs `saltlink restart`.")
	}
}

// isDead tells that a request to the master would get no answer.
func (s situation) isDead(l attach.Link) bool {
	m, _ := s.snapshot.Master(l.Name)
	step, _ := s.snapshot.BrokenStep(l.Name)
	return m.Answers == link.No || step.Step == link.StepReturn || s.Sockets.Gone(l.Socket.Local.Addr())
}

// settle waits until the minion has no request under way at the living masters that it is about to leave.
func (j *journey) settle(ctx context.Context, links []attach.Link) {
	if !j.needsLull() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, settleTimeout)
	defer cancel()
	start := time.Now()
	poll(ctx, func() bool {
		table := j.daemon.Look(ctx, link.Links).Sockets.Sockets
		return !slices.ContainsFunc(links, func(l attach.Link) bool {
			if j.isDead(l) {
				return false
			}
			if l.Socket.Health == nil {
				return j.moved && time.Since(start) < 2*youngLink
			}
			return slices.ContainsFunc(table, func(socket sockets.Socket) bool { return busy(l, socket) })
		})
	})
}

// busy tells that the socket is the link and is young, or is a request at its master that has had no answer yet.
func busy(l attach.Link, socket sockets.Socket) bool {
	health := socket.Health
	switch {
	case health == nil || socket.PID != l.Socket.PID:
		return false
	case attach.SameSocket(socket, l.Socket):
		return health.LastSent < youngLink
	default:
		return socket.Remote == l.Request && health.LastSent < min(health.LastData, settleTimeout)
	}
}
