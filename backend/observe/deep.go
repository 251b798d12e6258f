package observe

import (
	"context"
	"fmt"
	"net"
	"os"
	"strconv"
	"time"

	"saltlink/backend/attach"
	"saltlink/backend/link"
	"saltlink/probes/master"
	"saltlink/probes/release"
)

const (
	// rehearsalLife is how long a watched minion shows a deep look's results, which nothing refreshes.
	rehearsalLife  = 2 * time.Minute
	publishTimeout = 2 * time.Second
)

func forgetDeepLook(seen *link.Observation) {
	seen.RoundTrip = nil
	for i := range seen.Masters {
		seen.Masters[i].Rehearsal, seen.Masters[i].PublishProblem = nil, ""
	}
}

func identityOf(seen link.Observation) master.Identity {
	options := seen.Config.Link
	return master.Identity{
		ID: options.ID, PKIDir: options.PKIDir, HashType: options.HashType, MasterFinger: options.MasterFinger,
		SaltVersion: string(seen.Salt.Version),
		VerifySign:  options.VerifyMasterSign, AlwaysVerifySign: options.AlwaysVerifySign,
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
	case options.IPCMode == "tcp":
		return false
	default:
		_, err := os.Stat(busAddressOf(options).Pub)
		return os.IsNotExist(err)
	}
}

// rehearse signs in as the minion would. Under a wrong id the master would file a new key.
func (o *Observer) rehearse(ctx context.Context, seen link.Observation, m link.MasterFacts) {
	if idInDoubt(seen) {
		return
	}
	rehearsal := master.Rehearse(ctx, targetOf(seen, m), identityOf(seen))
	o.changeMaster(m, func(m *link.MasterFacts) {
		m.Rehearsal, m.PublishProblem = &rehearsal, ""
		if rehearsal.PublishPort != 0 {
			m.PublishPort = rehearsal.PublishPort
		}
	})
	attachment := attach.Of(o.facts())
	if _, attached := attachment.To(m.Entry); attachment.Known && !attached && rehearsal.PublishPort != 0 {
		problem := knock(ctx, rehearsal.Probe.Address, rehearsal.PublishPort, seen.Config.Link.SourceAddress)
		o.changeMaster(m, func(m *link.MasterFacts) { m.PublishProblem = problem })
	}
}

// knock opens and closes a connection to a publish port, since a minion that signs in and cannot subscribe is stranded.
// It is never done to a master in use, whose alive check it would fool while it lasts.
func knock(ctx context.Context, address string, port int, source string) string {
	dialer := net.Dialer{Timeout: publishTimeout}
	if local := net.ParseIP(source); local != nil {
		dialer.LocalAddr = &net.TCPAddr{IP: local}
	}
	conn, err := dialer.DialContext(context.WithoutCancel(ctx), "tcp", net.JoinHostPort(address, strconv.Itoa(port)))
	if err != nil {
		return fmt.Sprint("connecting failed: ", err)
	}
	_ = conn.Close()
	return ""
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
	answer := client.RoundTrip(ctx, m.SaltName())
	if after := attach.Of(o.Look(ctx, link.Links)); after.Same(before) {
		o.update(func(seen *link.Observation) { seen.RoundTrip = &answer })
	}
}
