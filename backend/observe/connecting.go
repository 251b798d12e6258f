package observe

import (
	"slices"
	"time"

	"saltlink/backend/attach"
	"saltlink/backend/link"
	"saltlink/probes/release"
	"saltlink/probes/sockets"
)

// handshakeTime allows for a few lost packets in a TLS handshake, whose end no socket shows.
const handshakeTime = 5 * time.Second

// mayBeConnecting tells that a round trip could make the daemon connect twice.
func (o *Observer) mayBeConnecting(seen link.Observation) bool {
	o.mu.Lock()
	seenFor := time.Since(o.attachedAt)
	o.mu.Unlock()
	return seen.SaltHas(release.ConnectsTwice) && slices.ContainsFunc(attach.Of(seen).Links, func(l attach.Link) bool {
		return connecting(seen, l, seenFor)
	})
}

// connecting tells that the link's request connection is not known to be made.
func connecting(seen link.Observation, l attach.Link, age time.Duration) bool {
	if l.Socket.Health != nil {
		age = l.Socket.Health.LastSent // A subscriber sends only as it connects.
	}
	tls := seen.Config.Link.TLS
	pending := func(s sockets.Socket) bool {
		handshaking := tls && s.State == sockets.Established && s.Health != nil && s.Health.NoData
		return s.PID == l.Socket.PID && s.Remote == l.Request && (s.State == sockets.SynSent || handshaking)
	}
	return !l.SignedIn || tls && age < handshakeTime || slices.ContainsFunc(seen.Sockets.Sockets, pending)
}
