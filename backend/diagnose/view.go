package diagnose

import (
	"maps"
	"slices"
	"strings"
	"time"

	"saltlink/backend/attach"
	"saltlink/backend/link"
	"saltlink/internal/list"
	"saltlink/probes/bus"
	"saltlink/probes/config"
)

func (s *scene) view() link.Snapshot {
	snapshot := link.Snapshot{Host: s.Host, At: s.At, OS: s.OS, ConfigDir: s.Config.Dir}
	if s.absent() {
		return snapshot
	}
	snapshot.ID, snapshot.SaltVersion, snapshot.Mode = s.Config.Link.ID, string(s.Salt.Version), s.mode
	snapshot.Check, snapshot.AliveInterval = link.CheckKind(s.Check.Method), link.Millis(s.Config.Link.AliveInterval)
	snapshot.Daemon, snapshot.Sockets, snapshot.Jobs, snapshot.Options = s.daemon(), s.sockets(), s.jobs(), s.options()
	snapshot.Kind, snapshot.Notes = link.DaemonKind(s.Config.Daemon.Role), s.releaseNotes()
	if !s.Config.Denied {
		snapshot.Transport = s.Config.Link.Transport
	}
	if s.attachment.Known {
		snapshot.AttachedTo = names(s.mastersWhere(func(m masterScene) bool { return m.link != nil }))
	}
	snapshot.Hold, snapshot.GuardPause = s.hold(), s.guardPause()
	snapshot.Masters = list.Map(s.masters, s.masterView)
	for _, event := range s.Recent.Events {
		if event.Kind.IsSwitch() && !s.Ahead(event.At) && s.At.Sub(event.At) <= time.Hour {
			snapshot.Switches++
		}
	}
	return snapshot
}

func (s *scene) daemon() *link.Daemon {
	found := s.Process.Daemon
	if found == nil {
		return nil
	}
	daemon := &link.Daemon{PID: found.PID, Started: found.Started, RoundTrip: answerOf(s.RoundTrip)}
	if s.Loop != nil {
		daemon.Answers, daemon.Reply = answerOf(&s.Loop.Answer), link.Millis(s.Loop.Time)
	}
	if found.Stopped {
		daemon.Answers, daemon.Reply = link.No, 0
	}
	return daemon
}

// answerOf counts only silence as a no: any other failure is ours to ask, not the daemon's to answer.
func answerOf(answer *bus.Answer) link.Answer {
	if answer == nil || (!answer.Answered && answer.Failure != bus.Timeout) {
		return link.Unsure
	}
	return link.AnswerOf(answer.Answered)
}

func (s *scene) masterView(m masterScene) link.Master {
	view := link.Master{
		Name: m.name, Answers: m.answers(), State: s.stateOf(m), AliveCheck: s.aliveCheck(m),
		PublishPort: m.PublishPort,
		Problem:     m.Invalid, Pings: m.reached.Pings, Since: m.reached.Since, Streak: m.reached.Streak,
	}
	view.Key, view.Trusted = s.keyOf(m), trustOf(m)
	if len(m.Addresses) > 0 {
		view.Address = m.Addresses[0].String()
	}
	if probe := m.reached.Probe; probe != nil {
		view.Lookup, view.Connect = link.Millis(probe.LookupTime), link.Millis(probe.ConnectTime)
		view.Ping = link.Millis(probe.PingTime)
		view.Address, view.Problem, view.Failure = probe.Address, Trouble(*probe), probe.Failure
		if !probe.Answered {
			view.Ping = 0
		}
	}
	if m.link != nil {
		view.Address, view.PublishPort = m.link.Request.Addr().String(), int(m.link.Socket.Remote.Port())
	}
	return view
}

func (s *scene) stateOf(m masterScene) link.MasterState {
	switch {
	case m.dead():
		return link.DeadLink
	case m.link != nil:
		return link.Attached
	case m.answers() == link.No:
		return link.Silent
	case m.answers() == link.Yes && s.attachment.Known && s.mode == link.ModeFailover:
		return link.Standby
	case m.answers() == link.Yes:
		return link.Answering
	case m.reached.Probe == nil && m.Invalid == "":
		return link.Probing
	default:
		return link.Unprobed
	}
}

func (s *scene) jobs() []link.Job {
	if s.Loop == nil || !s.Loop.Listed {
		return nil
	}
	jobs := []link.Job{}
	for _, job := range s.Loop.Jobs {
		if strings.HasPrefix(job.Name, "__master_") {
			every := link.Millis(job.Seconds * float64(time.Second))
			jobs = append(jobs, link.Job{
				Name: job.Name, Master: job.Master, Every: every, Leftover: s.leftover(job), Disabled: job.Disabled,
			})
		}
	}
	return jobs
}

// leftover tells an alive job that names another master than the one in use, whose events the daemon ignores.
func (s *scene) leftover(job bus.Job) bool {
	if s.mode != link.ModeFailover || job.Function != "status.master" || len(s.attachment.Links) == 0 {
		return false
	}
	current := s.attachment.Links[0]
	if current.Master == attach.Unlisted {
		return false
	}
	// A schedule without the current master's job was read before the switch.
	name := s.Masters[current.Master].SaltName()
	return name != job.Master && slices.Contains(attach.AliveJobs(s.Observation), name)
}

func (s *scene) options() []link.Option {
	var options []link.Option
	for _, name := range slices.Sorted(maps.Keys(s.Config.Values)) {
		option := link.Option{
			Name: name, Value: s.Config.Values[name].String(), Source: sourcesOf(s.Config.Sources[name]),
		}
		if slices.Contains(s.Config.Unknown, name) {
			option.Value = "unknown"
		}
		options = append(options, option)
	}
	// Those that are set come before the defaults.
	slices.SortStableFunc(options, func(a, b link.Option) int { return min(len(b.Source), 1) - min(len(a.Source), 1) })
	return options
}

func sourcesOf(sources []config.Source) string {
	return strings.Join(list.Map(sources, config.Source.String), ", ")
}
