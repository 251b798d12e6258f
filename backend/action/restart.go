package action

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"saltlink/backend/attach"
	"saltlink/backend/link"
	"saltlink/probes/service"
)

const (
	// startTimeout allows for Windows, where a minion needs most of a minute to start.
	startTimeout = 2 * time.Minute
	// exitTime is how long a daemon may be missing after its service has started.
	exitTime    = 45 * time.Second
	restartRisk = "The service restarts, and running jobs may end."
)

func (e *Engine) planRestart(ctx context.Context, s situation, d *draft) *link.Refusal {
	managed, refusal := s.restartable(ctx, d)
	if refusal != nil {
		return refusal
	}
	if s.PID() != 0 {
		d.risk(link.RiskRestart, restartRisk)
	}
	d.Steps = append(d.Steps, "A report of the present state is saved first.",
		"Then `"+managed.Command+
			"` is run, and the minion is watched until it is connected. Its master sees a start event.")
	d.run = func(ctx context.Context, _ link.Consent, say func(string)) link.Result {
		return e.restart(ctx, s, managed, say).result(d.Plan)
	}
	return nil
}

// restartable finds the service, and refuses a restart that the minion would not come back from.
func (s situation) restartable(ctx context.Context, d *draft) (service.Service, *link.Refusal) {
	if problem := s.Config.Problem; problem != nil {
		return service.Service{}, refuse("The minion would not start: "+problem.Error()+".",
			"Correct the config first.")
	}
	if index := slices.IndexFunc(s.Masters, func(m link.MasterFacts) bool { return m.Invalid != "" }); index >= 0 {
		return service.Service{}, s.prospectOf(index).refusal("")
	}
	if !s.attachment.Known {
		return service.Service{}, refuse("The daemon cannot be seen from here, so its return could not be verified.",
			seeCheck)
	}
	managed, err := service.Find(ctx, service.Minion{
		PID: s.PID(), Supervisor: s.Process.Supervisor, ConfigDir: s.Config.Dir,
		Instance: s.Config.Daemon.Instance, DefaultDir: s.Salt.Dirs.Config,
	})
	if err != nil {
		return managed, refuse(fmt.Sprintf("Cannot restart: %v.", err),
			"Restart the minion the way that it was started.")
	}
	return managed, s.startObstacle(d)
}

func (s situation) works() bool {
	return slices.ContainsFunc(s.snapshot.Masters, func(m link.Master) bool { return m.State == link.Attached })
}

// startObstacle protects a working link. A minion that has none loses nothing by a restart.
func (s situation) startObstacle(d *draft) *link.Refusal {
	if !s.works() {
		return nil
	}
	s.Config.Files = nil // A new daemon reads them all, so none counts as edited.
	landed := false
	for index := range s.Masters {
		p := s.prospectOf(index)
		if p.fate == strands {
			return p.refusal("The minion works now, and might not after a restart. ")
		}
		if p.doubtful() {
			d.doubt(p.why)
		}
		// With master_failback, random_master shuffles all but the first.
		inOrder := s.heedsFailback() && (index == 0 || !s.Config.Link.RandomMaster)
		if landed = landed || p.lands(); landed && s.Mode() == link.ModeFailover && inOrder {
			break
		}
	}
	if !landed && s.Mode() != link.ModeDisabled {
		return refuse("The minion works now, and none of the masters in its config answers.", seeCheck)
	}
	return nil
}

func (e *Engine) restart(ctx context.Context, s situation, managed service.Service, say func(string)) *ending {
	say("Saving the evidence")
	report, err := e.Daemon.SaveEvidence(ctx)
	if err != nil {
		return &ending{
			link.Refused, namesOf(s.attachment),
			fmt.Sprintf("The evidence could not be saved: %v. Name another --state-dir, or run `%s` yourself.",
				err, managed.Command),
		}
	}
	saved := " The evidence is in " + report + "."
	say("Running " + managed.Command)
	if err := managed.Restart(ctx); err != nil {
		return &ending{
			link.Failed, namesOf(attach.Of(e.Daemon.Look(ctx, link.Links))),
			fmt.Sprintf("The restart failed: %v.%s", err, saved),
		}
	}
	say("Waiting for the minion")
	end := e.verifyRestart(ctx, s)
	end.message += saved
	return end
}

func (e *Engine) verifyRestart(ctx context.Context, s situation) *ending {
	returned := func(on string) *ending {
		message := "The minion has restarted, and is connected to " + orNone(on) + "."
		return verified(ctx, e.Daemon, on, message, strings.Split(on, ", ")...)
	}
	if on, back := e.awaitReturn(ctx, s); back {
		return returned(on)
	}
	after := newSituation(e.Daemon.Look(ctx, link.Deep))
	switch on := namesOf(after.attachment); {
	case after.PID() == s.PID() && s.PID() != 0:
		return &ending{link.Failed, on, "The service manager reported a restart, and the old daemon still runs."}
	case !after.attachment.Known:
		return &ending{
			link.Unverified, on,
			"The service has restarted, and the minion's return could not be seen. " + after.snapshot.Summary,
		}
	case after.works() && after.snapshot.Daemon.Answers == link.Yes:
		return returned(on)
	default:
		return &ending{link.Failed, on, "The minion has not come back. " + after.snapshot.Summary}
	}
}

func (e *Engine) awaitReturn(ctx context.Context, s situation) (on string, back bool) {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	lastSeen := time.Now()
	poll(ctx, func() bool {
		seen := e.Daemon.Look(ctx, link.Links)
		if seen.PID() == 0 || seen.PID() == s.PID() {
			return time.Since(lastSeen) > exitTime
		}
		lastSeen = time.Now()
		now := attach.Of(seen)
		linked := s.Mode() == link.ModeDisabled ||
			slices.ContainsFunc(now.Links, func(l attach.Link) bool { return l.SignedIn })
		on, back = namesOf(now), linked && e.Daemon.AwaitReady(ctx)
		return back
	})
	return on, back
}
