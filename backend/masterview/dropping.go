package masterview

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"saltlink/backend/link"
	"saltlink/probes/sockets"
)

// ApplyDrop looks again, drops the sockets if they are all still silent, and sees them gone.
func (m *Master) ApplyDrop(ctx context.Context, d Dropping, consent link.Consent) link.Result {
	if refusal := d.Unconsented(consent); refusal != nil {
		return d.Result(link.Refused, refusal.String())
	}
	service, err := m.serving(ctx)
	if err = errors.Join(err, ctx.Err()); err != nil {
		return d.Result(link.Refused, fmt.Sprintf("The sockets were not checked again: %v.", err))
	}
	now := facts{at: time.Now(), config: m.config}
	still, _ := now.doomed(byPeer(service.Sockets)[d.doomed[0].Remote.Addr()], d.doomed, d.since)
	left := among(service.Sockets, d.doomed)
	if len(among(still, left)) < len(left) {
		return d.Result(link.Refused, "The plan is out of date: the address answers again.")
	}
	ctx = context.WithoutCancel(ctx)
	for i, s := range left {
		if err := m.destroy(ctx, s); err != nil && i == 0 {
			return d.Result(link.Refused, fmt.Sprintf("Nothing was dropped: %v.", err))
		}
	}
	service, err = m.serving(ctx)
	switch remaining := len(among(service.Sockets, d.doomed)); {
	case err != nil:
		return d.Result(link.Unverified, fmt.Sprintf("The sockets cannot be read any more: %v.", err))
	case remaining > 0:
		return d.Result(link.Failed, fmt.Sprintf("%d of %d sockets are still there.", remaining, len(d.doomed)))
	default:
		return d.Result(link.Succeeded, fmt.Sprintf("%s gone, and the master has %d left to that address.",
			link.Count(len(d.doomed), "socket is", "sockets are"),
			len(byPeer(service.Sockets)[d.doomed[0].Remote.Addr()])))
	}
}

// among returns the readings in all of the wanted sockets.
func among(all, wanted []sockets.Served) []sockets.Served {
	return slices.DeleteFunc(slices.Clone(all), func(s sockets.Served) bool {
		return !slices.ContainsFunc(wanted, s.Same)
	})
}
