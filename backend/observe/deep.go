package observe

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"os"
	"slices"
	"sync"
	"time"

	"saltlink/backend/attach"
	"saltlink/backend/link"
	"saltlink/internal/list"
	"saltlink/probes/bus"
	"saltlink/probes/master"
	"saltlink/probes/release"
	"saltlink/probes/sockets"
)

// rehearsalLife is how long a watched minion shows a deep look's results, which nothing refreshes.
const rehearsalLife = 2 * time.Minute

// rehearsals is fewer than hedges, since each costs a master that may be slow from overload far more than a ping.
const rehearsals = 2

// roundTripLife outlasts the failure in the log that a round trip has refuted.
const roundTripLife = 6 * time.Minute

func forgetDeepLook(seen *link.Observation) {
	for i := range seen.Masters {
		seen.Masters[i].Rehearsal = nil
	}
	attachment := attach.Of(*seen)
	seen.Paths = slices.DeleteFunc(seen.Paths, func(p link.PathFacts) bool {
		_, attached := attachment.To(p.Master)
		return !attached
	})
}

func identityOf(seen link.Observation) master.Identity {
	options := seen.Config.Link
	return master.Identity{
		ID: options.ID, PKIDir: options.PKIDir, HashType: options.HashType, MasterFinger: options.MasterFinger,
		SaltVersion: string(seen.Salt.Version), Syndic: seen.IsSyndic(),
		VerifySign: options.VerifyMasterSign, AlwaysVerifySign: options.AlwaysVerifySign,
		SignKeyName: options.MasterSignKeyName, OpenMode: options.OpenMode,
		EncryptionAlgorithm: options.EncryptionAlgorithm, SigningAlgorithm: options.SigningAlgorithm,
	}
}

// idInDoubt tells that the config's id may not be the minion's.
// A daemon's bus is named after its id, unless it is on tcp.
func idInDoubt(seen link.Observation) bool {
	options := seen.Config.Link
	switch {
	case options.ID == "" || seen.Config.Denied:
		return true
	case seen.Process.Daemon == nil:
		return seen.Config.Problem != nil
	case options.IPCMode == "tcp", seen.IsSyndic():
		return false
	default:
		_, err := os.Stat(busAddressOf(options).Pub)
		return os.IsNotExist(err)
	}
}

// rehearse signs in as the minion would. Under a wrong id the master would file a new key.
func (o *Observer) rehearse(ctx context.Context, seen link.Observation, m link.MasterFacts, answeredAt string) {
	if idInDoubt(seen) {
		return
	}
	// A minion that lands on a master needs the whole path. The daemon's own links are proven apart.
	attachment := attach.Of(o.facts())
	_, attached := attachment.To(m.Entry)
	var address netip.Addr
	if attachment.Known && !attached {
		address, _ = netip.ParseAddr(answeredAt)
	}
	var large sync.WaitGroup
	defer large.Wait()
	if address.IsValid() {
		large.Go(func() { o.pingLarge(ctx, seen, m.Entry, netip.AddrPortFrom(address, uint16(m.RequestPort))) })
	}
	rehearsal := hedge(ctx, rehearsals, func(ctx context.Context) (master.Rehearsal, bool) {
		result := master.Rehearse(ctx, targetOf(seen, m), identityOf(seen))
		return result, result.Probe.Answered
	})
	o.changeMaster(m, func(m *link.MasterFacts) {
		m.Rehearsal, m.PublishPort = &rehearsal, cmp.Or(rehearsal.PublishPort, m.PublishPort)
	})
	if address.IsValid() && rehearsal.PublishPort != 0 && timeLeft(ctx) > againTimeout {
		publish := netip.AddrPortFrom(address, uint16(rehearsal.PublishPort))
		o.notePublisher(ctx, m.Entry, greetPublisher(ctx, seen, publish))
	}
}

// requestsInDoubt tells that a request or a round trip has failed, and no round trip has come back since.
func (o *Observer) requestsInDoubt() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if trip := o.seen.RoundTrip; trip != nil {
		return trip.Failure == bus.Timeout || o.failedAt.After(o.seen.RoundTripAt)
	}
	return !o.failedAt.IsZero()
}

// roundTrip asks over the daemon's own channel. Salt logs an error for a wrong name,
// and in active-active for each other link.
func (o *Observer) roundTrip(ctx context.Context) {
	seen := o.facts()
	before, client := attach.Of(seen), o.Bus()
	if client == nil || len(before.Links) != 1 || before.Links[0].Master == attach.Unlisted ||
		seen.Mode() == link.ModeActiveActive {
		return
	}
	m := seen.Masters[before.Links[0].Master]
	sound := !seen.Sockets.Gone(before.Links[0].Socket.Local.Addr()) && seen.Loop != nil && seen.Loop.Listed &&
		answered(m.Probe)
	// The name may lead to a master that answers while the address that the daemon holds is dead.
	sound = sound && !silent(heldAt(seen, before.Links[0]).Probe)
	if !sound || !seen.SaltHas(release.AnswersRoundTrip) || len(seen.EditedFiles("master")) > 0 {
		return
	}
	// The daemon needs a moment to take up a connection that the kernel has made, so two readings must show it.
	if seen.SaltHas(release.ConnectsTwice) && (o.mayBeConnecting(seen) || o.mayBeConnecting(o.Look(ctx, link.Links))) {
		return
	}
	tries := 1 // On one lasting connection a second request would only wait behind the first.
	if seen.SaltHas(release.ConnectsForEachRequest) {
		tries = hedges
	}
	answer := hedge(ctx, tries, func(ctx context.Context) (bus.Answer, bool) {
		answer := client.RoundTrip(ctx, m.SaltName())
		return answer, answer.Answered
	})
	after := o.Look(ctx, link.Links)
	if attach.Of(after).Same(before) && !errors.Is(ctx.Err(), context.Canceled) &&
		(answer.Answered || !delayedByLoss(seen.Sockets, after.Sockets, before.Links[0])) {
		o.update(func(seen *link.Observation) { seen.RoundTrip, seen.RoundTripAt = &answer, time.Now() })
	}
}

// resendsByChance is the most resends with no answer that a lossy network explains. More are a fault.
const resendsByChance = 2

// delayedByLoss tells that the daemon's requests, which go one at a time, have waited for a lost packet.
// That can take longer than a round trip is given.
func delayedByLoss(before, after sockets.Table, l attach.Link) (delayed bool) {
	for _, now := range after.Sockets {
		if now.PID != l.Socket.PID || now.Remote != l.Request || now.State != sockets.Established ||
			now.Health == nil || after.Gone(now.Local.Addr()) {
			continue
		}
		if now.Health.Unanswered > resendsByChance {
			return false
		}
		resent := now.Health.Retransmits
		old, _ := list.Find(before.Sockets, func(s sockets.Socket) bool { return attach.SameSocket(s, now) })
		if old.Health != nil && now.Health.SendQueue == 0 {
			resent -= old.Health.Retransmits
		}
		delayed = delayed || resent > 0
	}
	return delayed
}
