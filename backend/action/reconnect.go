package action

import (
	"context"
	"slices"
	"strings"

	"saltlink/backend/link"
)

// planReconnect plans new links for a single or active-active minion,
// which answers the loss of a master by signing in there again.
func (e *Engine) planReconnect(ctx context.Context, s situation, d *draft) *link.Refusal {
	targets, refusal := s.linksToRenew(d.Request)
	if refusal != nil {
		return refusal
	}
	for _, index := range targets {
		d.Route = append(d.Route, s.Masters[index].Entry)
	}
	d.To = strings.Join(d.Route, ", ")
	for _, index := range targets {
		p := s.prospectOf(index)
		if !p.safe() {
			refusal = p.refusal("")
			if p.instead == "" {
				refusal.Instead = "The minion would lose its connection and could not reconnect. Start the master " +
					"first."
			}
			if len(targets) > 1 {
				refusal.Instead += " `saltlink reconnect --to MASTER` reconnects one connection."
			}
			return refusal
		}
		if p.doubtful() {
			d.doubt(p.why)
		}
		d.Steps = append(d.Steps, s.describeHop(index, hop{after: rotation{on: index}})...)
	}
	s.addConfigRisk(d)
	j := e.newJourney(s, d, (*journey).renew)
	j.leaves = d.Route
	j.planJobs(ctx, d)
	d.Steps = append(d.Steps, startEvent)
	return nil
}

// linksToRenew returns the masters that are attached or have moved.
// The event names a host, so it takes all entries of that host along.
func (s situation) linksToRenew(request link.Request) ([]int, *link.Refusal) {
	named := anyOther
	if request.To != "" {
		index, refusal := s.find(request.To)
		if refusal != nil {
			return nil, refusal
		}
		named = index
	}
	targets := slices.DeleteFunc(s.configuredOrder(), func(index int) bool {
		m := s.Masters[index]
		_, attached := s.attachment.To(m.Entry)
		moved := slices.ContainsFunc(s.snapshot.Findings, func(f link.Finding) bool {
			return f.Code == link.CodeMasterMoved && f.Master == m.Entry
		})
		return (!attached && !moved) || (named != anyOther && m.SaltName() != s.Masters[named].SaltName())
	})
	if len(targets) == 0 {
		return nil, refuse("The minion has no connection to "+request.To+
			", and ignores the event while it tries to make one.", "`saltlink check --deep` tells why.")
	}
	return targets, nil
}

// renew reconnects one link after another, so that an active-active minion is never left with none.
func (j *journey) renew(ctx context.Context, say func(string)) *ending {
	sent := map[string]bool{}
	for _, name := range j.leaves {
		m := j.Masters[j.indexOf(name)]
		send := func(ctx context.Context) error { return j.daemon.Disconnect(ctx, m.SaltName()) }
		if sent[m.SaltName()] {
			send = func(context.Context) error { return nil }
		}
		sent[m.SaltName()] = true
		say("Reconnecting to " + m.Entry)
		if _, stop := j.step(ctx, j.attachment, m.Entry, say, send); stop != nil {
			return stop
		}
	}
	message := "The minion has a new connection to " + link.Join(j.leaves) + "."
	return verified(ctx, j.daemon, strings.Join(j.leaves, ", "), message, j.leaves...)
}
