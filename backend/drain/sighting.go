package drain

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"

	"saltlink/backend/link"
	"saltlink/probes/release"
)

// sighting is one minion as its job found it.
type sighting struct {
	link.Snapshot
	err     error
	minion  Minion
	reaches func(netip.Addr, int) bool
}

func (s sighting) plan(ctx context.Context, request link.Request) link.Plan {
	switch blocked := s.Blocked[link.Failover]; {
	case s.err != nil:
		return s.minion.Refusal(request, fmt.Sprintf("It may be on this master, and cannot be asked: %v.", s.err))
	case blocked != "":
		return s.minion.Refusal(request, blocked)
	case len(s.AttachedTo) != 1:
		return s.minion.Refusal(request, "It is not known which of its masters this one is.")
	}
	request.From = s.AttachedTo[0]
	aliased := slices.ContainsFunc(s.Masters, func(m link.Master) bool {
		return m.Name != request.From && s.isThis(m.Name)
	})
	if aliased && request.To == "" {
		if request.To = s.nextOther(); request.To == "" {
			return s.minion.Refusal(request,
				"Every master of this minion that answers is this one, under one name or another.")
		}
	}
	plan := s.minion.Plan(ctx, request)
	switch {
	case plan.Refusal != nil:
	case s.isThis(plan.To):
		plan.Refusal = &link.Refusal{
			Reason: plan.To + " is this master under another name.", Instead: "Name another with --to.",
		}
	case s.failback(plan) != "" && release.Of(s.SaltVersion, s.Transport).Has(release.RunsNewJobsAtOnce):
		plan.Refusal = &link.Refusal{
			Reason: "master_failback would bring it back at once: Salt " + s.SaltVersion +
				" does not wait for the interval first.",
			Instead: "Add --hold; or stop this master, and it fails over by itself.",
		}
	}
	return plan
}

// isThis tells whether an entry of the minion's list leads to this master: it has the address and port of the entry
// that the job came through, or one of the master's own.
func (s sighting) isThis(name string) bool {
	m, listed := s.Master(name)
	on, _ := s.Master(s.AttachedTo[0])
	address, err := netip.ParseAddr(m.Address)
	return listed && (m.Name == on.Name ||
		err == nil && (m.Address == on.Address && portOf(m) == portOf(on) || s.reaches(address, portOf(m))))
}

func portOf(m link.Master) int {
	_, text, _ := net.SplitHostPort(m.Name)
	port, _ := strconv.Atoi(text)
	return port
}

func (s sighting) nextOther() string {
	on := slices.IndexFunc(s.Masters, func(m link.Master) bool { return m.Name == s.AttachedTo[0] })
	for _, m := range slices.Concat(s.Masters[on+1:], s.Masters[:on+1]) {
		if m.Answers == link.Yes && !s.isThis(m.Name) {
			return m.Name
		}
	}
	return ""
}

// failback says when the minion would return to this master by itself, and is empty if it would not.
func (s sighting) failback(plan link.Plan) string {
	for _, risk := range plan.Risks {
		if risk.Name == link.RiskWillFailBack && !plan.Request.Hold &&
			len(s.Masters) > 0 && s.isThis(s.Masters[0].Name) {
			return risk.Why
		}
	}
	return ""
}
