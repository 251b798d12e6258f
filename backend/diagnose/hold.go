package diagnose

import (
	"fmt"
	"slices"

	"saltlink/backend/link"
	"saltlink/backend/words"
	"saltlink/probes/bus"
)

// hold is nil unless one is in force. Salt makes its failback job anew at each switch and start.
func (s *scene) hold() *link.Hold {
	hold := s.Hold
	if hold == nil || !hold.Lasts(s.At) || hold.PID != s.PID() || hold.Since.Before(s.past(s.Process.Daemon.Started)) {
		return nil
	}
	_, there := s.attachment.To(hold.Master)
	undone := s.Loop != nil && s.LoopAt.After(hold.Since) && slices.ContainsFunc(s.Loop.Jobs, func(job bus.Job) bool {
		return job.Name == failbackJob && !job.Held
	})
	if !there || undone {
		return nil
	}
	return hold
}

func (s *scene) guardPause() *link.Term {
	if s.GuardPause.Lasts(s.At) {
		return s.GuardPause
	}
	return nil
}

// standing ends an OK summary with what an operator has switched off.
func (s *scene) standing() (text string) {
	if hold := s.hold(); hold != nil {
		text = " Held there by " + hold.Who + "; a restart ends that."
	}
	if s.guardPause() != nil {
		text += " The guard is paused."
	}
	return text
}

var held = rule{
	Code: link.CodeHeld,
	Meaning: "`saltlink failover --hold` keeps the minion on its master: neither Salt nor the guard fails it back. " +
		"This is not a fault.",
	Seen: "From saltlink's state directory, and the daemon's live schedule.",
	Cure: "`saltlink failback` ends the hold. So does a restart of the minion, or the loss of this master.",
	find: func(s *scene) []link.Finding {
		hold := s.hold()
		if hold == nil {
			return nil
		}
		return one(link.Finding{
			Severity: link.Info, Master: hold.Master, Cure: &link.Request{Action: link.Failback},
			Summary: fmt.Sprintf("The minion is held on %s %s, by %s. A restart of the minion ends the hold.",
				hold.Master, words.HoldEnd(hold.Term, s.At), hold.Who),
			Evidence: []string{"The hold was set at " + words.Moment(hold.Since, s.At) + "."},
		})
	},
}

var guardPaused = rule{
	Code:    link.CodeGuardPaused,
	Meaning: "`saltlink serve pause` has stopped the guard's actions on this host. This is not a fault.",
	Seen:    "From saltlink's state directory.",
	Cure:    "`saltlink serve resume` on the minion's host ends the pause. A restart does not.",
	find: func(s *scene) []link.Finding {
		pause := s.guardPause()
		if pause == nil {
			return nil
		}
		return one(link.Finding{
			Severity: link.Info,
			Summary:  fmt.Sprintf("The guard is paused %s, by %s.", words.PauseEnd(*pause, s.At), pause.Who),
			Evidence: []string{"The pause was set at " + words.Moment(pause.Since, s.At) + "."},
		})
	},
}
