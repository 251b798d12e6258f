package action

import (
	"context"
	"fmt"
	"slices"

	"saltlink/backend/link"
	"saltlink/internal/list"
	"saltlink/probes/release"
)

// pathFault finds a finding that a new link to the master is not known to end.
func (s situation) pathFault(master string) (link.Finding, bool) {
	return list.Find(s.snapshot.Findings, func(f link.Finding) bool {
		endsWithLink := f.Cure != nil && f.Cure.Action == link.Reconnect
		return f.Master == master && (f.Step == link.StepPublisher || f.Step == link.StepReturn) && !endsWithLink
	})
}

// hostFault refuses a move that cannot help, or after which the minion could not authenticate.
func (s situation) hostFault() *link.Refusal {
	for _, f := range s.snapshot.Findings {
		if f.Code == link.CodeMinionKeyInvalid || f.Step == link.StepDaemon && f.Severity == link.Critical {
			return refuse(f.Summary+" A new connection would not help.", f.Remedy)
		}
	}
	return nil
}

// verified is the end of an action that has made links to the masters. It has succeeded unless a path is broken.
func verified(ctx context.Context, daemon Daemon, on, message string, masters ...string) *ending {
	after := newSituation(daemon.Look(ctx, link.Linked)).snapshot
	for _, step := range after.Path {
		if step.State == link.StepBroken && (slices.Contains(masters, step.Master) || len(after.AttachedTo) == 0) {
			return &ending{link.Failed, on, fmt.Sprintf("%s But jobs do not come back: the step %s is broken. %s %s",
				message, step.Step, step.Detail, seeCheck)}
		}
	}
	return &ending{link.Succeeded, on, message}
}

func (s situation) isStalled(master string) bool {
	fault, _ := s.pathFault(master)
	return fault.Code == link.CodePublisherStalled && !s.SaltHas(release.WaitsForEver) &&
		slices.ContainsFunc(s.Masters, func(m link.MasterFacts) bool {
			return m.Entry == master && m.Rehearsal != nil && m.Rehearsal.WouldConnect()
		})
}
