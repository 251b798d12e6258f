package action

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"saltlink/backend/fix"
	"saltlink/backend/link"
	"saltlink/probes/config"
	"saltlink/probes/service"
)

// resolve turns the fix of a finding into the action that fixes it, where that is no change of a file.
func (s situation) resolve(request link.Request) link.Request {
	finding, _ := s.snapshot.Finding(request.Code)
	if request.Action != link.Fix || request.Undo || finding.Cure == nil || finding.Cure.Action == link.Fix {
		return request
	}
	return *finding.Cure
}

func (e *Engine) planFix(ctx context.Context, s situation, d *draft) *link.Refusal {
	if code := d.Request.Code; !slices.Contains(fix.Codes(), code) && !d.Request.Undo {
		if finding, found := s.snapshot.Finding(code); found {
			return refuse(fmt.Sprintf("saltlink has no fix for %s here.", code), finding.Remedy)
		}
		return refuse(fmt.Sprintf("The minion does not have the finding %s now.", code), "See `saltlink check`.")
	}
	edit, refusal := fix.Prepare(s.fixTarget(), d.Request.Code, d.Request.Undo)
	if refusal != nil {
		return refusal
	}
	d.Change, d.Steps, d.To = &edit.Change, edit.Steps, d.From
	s.Config = edit.After // That is what a new daemon will read.
	managed, unrestarted := s.offerRestart(ctx, d)
	d.run = func(ctx context.Context, consent link.Consent, say func(string)) link.Result {
		say("Writing " + edit.Path)
		if err := edit.Apply(); err != nil {
			return d.Result(link.Failed, fmt.Sprintf("Salt's files are as they were: %v.", err))
		}
		e.Daemon.Look(ctx, link.Quick)
		if managed == nil || !consent.Accepts(link.RiskRestart) {
			return d.Result(link.Succeeded, edit.Done+unrestarted)
		}
		end := e.restart(ctx, s, *managed, say)
		if end.outcome == link.Refused {
			end.outcome = link.Failed // the file has changed, so "refused" would not be true
		}
		end.message = edit.Done + " " + end.message
		return end.result(d.Plan)
	}
	return nil
}

func (s situation) fixTarget() fix.Target {
	target := fix.Target{
		ConfigDir:    s.Config.Dir,
		Installation: config.Installation{SaltVersion: string(s.Salt.Version), Daemon: s.Config.Daemon},
		StatusModule: s.Check.File, Check: s.snapshot.Check, Masters: s.snapshot.Masters,
	}
	if s.Salt.Dir != "" {
		target.StatusModule = cmp.Or(s.Check.File, filepath.Join(s.Salt.Dir, "modules", "win_status.py"))
	}
	return target
}

// offerRestart adds the restart that a change needs to the plan, as a risk that may be left unaccepted.
// Where there will be none, it returns no service, and what the result says of that.
func (s situation) offerRestart(ctx context.Context, d *draft) (*service.Service, string) {
	if !d.Change.NeedsRestart {
		return nil, ""
	}
	var trial draft
	managed, refusal := s.restartable(ctx, &trial)
	if refusal != nil {
		d.Steps = append(d.Steps, "saltlink will not restart the minion. "+refusal.String())
		return nil, " The minion was not restarted. " + refusal.String()
	}
	offer := link.Risk{Name: link.RiskRestart, Optional: true}
	offer.Why = "The change takes effect only after a restart. " + restartRisk
	for _, doubt := range trial.Risks {
		offer.Why += " " + doubt.Why
	}
	d.Risks = append(d.Risks, offer)
	return &managed, " The minion was not restarted: run `saltlink restart` when you can."
}
