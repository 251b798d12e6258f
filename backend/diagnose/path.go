package diagnose

import (
	"fmt"
	"slices"
	"time"

	"saltlink/backend/link"
	"saltlink/internal/list"
	"saltlink/probes/sockets"
)

// proof is what the facts say of one step of the job path.
type proof struct {
	state link.StepState
	age   time.Duration
	// detail is a sentence without its full stop.
	detail string
	// code, where set, makes the step a finding: a fault if it is broken, and else a warning.
	code link.Code
}

func proven(age time.Duration, detail string, args ...any) proof {
	return proof{state: link.StepOK, age: age, detail: fmt.Sprintf(detail, args...)}
}

func broken(code link.Code, age time.Duration, detail string, args ...any) proof {
	return proof{link.StepBroken, age, fmt.Sprintf(detail, args...), code}
}

func unproven(detail string, args ...any) proof {
	return proof{state: link.StepUnproven, detail: fmt.Sprintf(detail, args...)}
}

func doubted(code link.Code, detail string) proof { return proof{link.StepUnproven, 0, detail, code} }

func (p proof) broken() bool { return p.state == link.StepBroken }

// since is 0 for a time that an earlier release did not record.
func (s *scene) since(at time.Time) time.Duration {
	if at.IsZero() {
		return 0
	}
	return s.At.Sub(at)
}

// path gives five steps for each link that the minion has or should have.
func (s *scene) path() []link.PathStep {
	if s.absent() || s.mode == link.ModeDisabled {
		return nil
	}
	masters := s.mastersWhere(func(m masterScene) bool { return m.link != nil || s.mode != link.ModeFailover })
	if len(masters) == 0 {
		masters = []masterScene{s.likeliest()}
	}
	var path []link.PathStep
	for _, m := range masters {
		add := func(name link.StepName, p proof) {
			step := link.PathStep{Step: name, Master: m.name, State: p.state, Detail: p.detail + "."}
			if p.state != link.StepUnproven {
				step.Age = link.Millis(max(p.age, time.Millisecond))
			}
			path = append(path, step)
		}
		add(link.StepDaemon, s.start)
		add(link.StepAuthentication, s.authentication(m))
		add(link.StepPublisher, m.publisher)
		add(link.StepSubscription, m.subscription)
		add(link.StepReturn, m.returns)
	}
	return path
}

// likeliest stands for the link of a failover minion that is on no master: it is the master that the verdict names.
func (s *scene) likeliest() masterScene {
	for _, m := range s.masters {
		if len(s.found) > 0 && s.found[0].Master == m.name && s.adrift() {
			return m
		}
	}
	none := unproven("No master is known to be in use")
	return masterScene{publisher: none, subscription: none, returns: none}
}

func (s *scene) authentication(m masterScene) proof {
	switch key := s.keyOf(m); {
	case m.answers() == link.No:
		return broken("", s.since(m.reached.At), "%s does not answer: %s", m.name, Trouble(*m.reached.Probe))
	case key == link.KeyPending || key == link.KeyRejected:
		return broken("", s.since(s.DeepAt), "The minion's key is %s on %s", key, m.name)
	case m.link != nil && slices.ContainsFunc(s.found, func(f link.Finding) bool {
		return f.Code == link.CodeKeyPending && f.Master == m.name
	}):
		return broken("", 0, "The daemon's log says that its key is pending on %s", m.name)
	case s.Process.Daemon == nil || !s.attachment.Known:
		return unproven("The daemon's sockets cannot be seen")
	case m.link == nil:
		return broken("", 0, "The daemon holds no subscription, which it makes once it is authenticated")
	case m.Rehearsal != nil && m.Rehearsal.WouldConnect():
		return proven(s.since(s.DeepAt), "%s accepts the minion's key, and the minion accepts that of %[1]s", m.name)
	case m.Rehearsal != nil && m.Rehearsal.Detail != "":
		return unproven("The daemon was authenticated earlier. A test now says: %s", m.Rehearsal.Detail)
	}
	return proven(s.linkAge(),
		"The daemon was authenticated when it made this connection. A deep check tests that again")
}

// linkAge is how long ago each link was made, at most.
func (s *scene) linkAge() time.Duration {
	if s.mode == link.ModeActiveActive {
		return s.since(s.Process.Daemon.Started)
	}
	return s.latestLinkAge()
}

// latestLinkAge is how long ago the latest link to any master was made, at most.
func (s *scene) latestLinkAge() time.Duration {
	for _, event := range slices.Backward(s.Recent.Events) {
		made := event.Kind.IsSwitch() || event.Kind == link.EventConnected
		if made && s.past(event.At).After(s.Process.Daemon.Started) {
			return s.since(event.At)
		}
	}
	return s.since(s.Process.Daemon.Started)
}

// heardLately is how long a sign of life on a socket counts. Some masters send a heartbeat every 10 s.
const heardLately = 12 * time.Second

// hearing tells whether the master's end hears one of the daemon's sockets. code is that of a dropped one.
func (s *scene) hearing(m masterScene, socket sockets.Socket, tried *sockets.Proof, code link.Code) proof {
	health, outcome := socket.Health, sockets.Proof{Problem: "it has not been tried"}
	if tried != nil {
		outcome = *tried
	}
	if health == nil {
		return unproven("An idle connection can be tested only on Linux")
	}
	unanswered := health.Unanswered
	if outcome.Silent {
		unanswered += outcome.Missed
	}
	silence := fmt.Sprintf("The kernel has sent %s on %s -> %s with no answer",
		link.Count(int(unanswered), "packet", "packets"), socket.Local, socket.Remote)
	switch {
	case unanswered >= sockets.Unheard && (outcome.Silent || outcome.Problem != ""):
		return broken(code, 0, "%s", silence)
	case unanswered > 0 && outcome.Silent:
		return doubted(code, silence)
	case unanswered >= sockets.Unheard, unanswered > 0 && m.answers() == link.No:
		return unproven("%s", silence)
	case health.LastHeard > 0 && health.LastHeard < heardLately:
		return proven(health.LastHeard, "The other end answers on the daemon's own socket, %s -> %s",
			socket.Local, socket.Remote)
	case outcome.Problem != "":
		return unproven("The connection is idle, and cannot be tested: %s", outcome.Problem)
	default:
		return unproven("The connection is idle, and its test has not ended")
	}
}

// fromStep makes a finding of each step of a master that has the code. word adds the summary.
func fromStep(
	code link.Code, step func(masterScene) proof, word func(*scene, masterScene, *link.Finding),
) func(*scene) []link.Finding {
	return eachMaster(func(s *scene, m masterScene) *link.Finding {
		p := step(m)
		if p.code != code {
			return nil
		}
		finding := &link.Finding{Severity: link.Warning, Evidence: lines(p.detail + ".")}
		if p.broken() {
			finding.Severity = s.weigh(m)
		}
		if m.answers() == link.Yes {
			finding.Evidence = append(finding.Evidence, m.name+" answers a ping on a new connection.")
		}
		finding.Evidence = append(finding.Evidence, lines(s.saltsOpinion(m))...)
		word(s, m, finding)
		return finding
	})
}

// notProven ends an OK summary with the steps that could not be proven.
func notProven(path []link.PathStep) string {
	var names []string
	for _, step := range list.Where(path, func(p link.PathStep) bool { return p.State == link.StepUnproven }) {
		if !slices.Contains(names, string(step.Step)) {
			names = append(names, string(step.Step))
		}
	}
	if len(names) == 0 {
		return ""
	}
	return " Not proven: " + link.Join(names) + "."
}
