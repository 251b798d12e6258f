package action

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"

	"saltlink/backend/fix"
	"saltlink/backend/link"
	"saltlink/probes/config"
)

func (e *Engine) planFix(ctx context.Context, s situation, d *draft) *link.Refusal {
	edit, refusal := fix.Prepare(s.fixTarget(), d.Request.Code, d.Request.Undo)
	if refusal != nil {
		return refusal
	}
	d.Change, d.Steps, d.To = &edit.Change, edit.Steps, d.From
	restart := e.offerRestart(ctx, s, d, edit.After)
	d.run = func(ctx context.Context, consent link.Consent, say func(string)) link.Result {
		say("Writing " + edit.Path)
		if err := edit.Apply(); err != nil {
			return d.Result(link.Failed, fmt.Sprintf("Salt's files are as they were: %v.", err))
		}
		e.Daemon.Look(ctx, link.Quick)
		end := restart(ctx, consent, say)
		if end.outcome == link.Refused {
			end.outcome = link.Failed // the file has changed, so "refused" would not be true
		}
		end.message = edit.Done + end.message
		return end.result(d.Plan)
	}
	return nil
}

func (s situation) fixTarget() fix.Target {
	target := fix.Target{
		ConfigDir: s.Config.Dir, Installation: config.Installation{SaltVersion: string(s.Salt.Version)},
		StatusModule: s.Check.File, Check: s.snapshot.Check, Masters: s.snapshot.Masters,
	}
	if s.Salt.Dir != "" {
		target.StatusModule = cmp.Or(s.Check.File, filepath.Join(s.Salt.Dir, "modules", "win_status.py"))
	}
	return target
}

// offerRestart adds the restart that a change needs to the plan, as a risk that may be left unaccepted,
// and returns the step that follows the edit.
func (e *Engine) offerRestart(
	ctx context.Context, s situation, d *draft, after config.Config,
) func(context.Context, link.Consent, func(string)) *ending {
	without := func(message string) func(context.Context, link.Consent, func(string)) *ending {
		return func(context.Context, link.Consent, func(string)) *ending {
			return &ending{link.Succeeded, d.From, message}
		}
	}
	if !d.Change.NeedsRestart {
		return without("")
	}
	var trial draft
	s.Config = after // That is what the new daemon will read.
	managed, refusal := s.restartable(ctx, &trial)
	if refusal != nil {
		d.Steps = append(d.Steps, "saltlink will not restart the minion. "+refusal.String())
		return without(" The minion was not restarted. " + refusal.String())
	}
	offer := link.Risk{
		Name: link.RiskRestart, Why: "The change takes effect only after a restart. " + restartRisk, Optional: true,
	}
	for _, doubt := range trial.Risks {
		offer.Why += " " + doubt.Why
	}
	d.Risks = append(d.Risks, offer)
	return func(ctx context.Context, consent link.Consent, say func(string)) *ending {
		if !consent.Accepts(link.RiskRestart) {
			return without(" The minion was not restarted: run `saltlink restart` when it suits.")(ctx, consent, say)
		}
		end := e.restart(ctx, s, managed, say)
		end.message = " " + end.message
		return end
	}
}
