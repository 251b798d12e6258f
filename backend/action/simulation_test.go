package action

import (
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"

	"saltlink/backend/attach"
	"saltlink/backend/history"
	"saltlink/backend/link"
	"saltlink/backend/link/linktest"
	"saltlink/probes/master"
	"saltlink/probes/resources"
)

// simulation is a failover minion that picks its masters as Salt does.
type simulation struct {
	*linktest.Scene
	// order is its private list, on the master that it is attached to, or 0 once it is stranded.
	order  []int
	on     int
	chance *rand.Rand
	// starts lists the masters that saw a start event.
	starts []int
	// sending, where set, replaces its answer to an event.
	sending func() error
	running func() []job
	// begun are the files that jobs write during a move.
	begun []resources.JobFile
	// signIns tells, for each event in turn, whether it authenticates. After the last it does.
	signIns []link.Answer
}

func simulate(config string) *simulation {
	s := &simulation{Scene: linktest.New("3008.4", config).Attach(1), on: 1, chance: rand.New(rand.NewPCG(1, 2))}
	s.order, s.running = s.configured(), func() []job { return nil }
	return s
}

// engine keeps its lock in dir, and its history nowhere.
func (s *simulation) engine(dir string) *Engine {
	s.Config.Link.PKIDir, s.Config.Dir = dir, dir
	file := filepath.Join(dir, "file")
	_ = os.WriteFile(file, nil, 0o600)
	return &Engine{
		Daemon: s, Timeline: history.Open(history.Options{StateDir: file}), StateDir: filepath.Join(dir, "state"),
	}
}

func (s *simulation) readJobs(context.Context, link.Observation) ([]job, error) {
	return s.running(), nil
}

func (s *simulation) watchJobs(context.Context, link.Observation) func() []resources.JobFile {
	return func() []resources.JobFile { return s.begun }
}

func (s *simulation) watchSignIn(context.Context, link.Observation) signInWatch {
	answer := link.Yes
	if len(s.signIns) > 0 {
		answer, s.signIns = s.signIns[0], s.signIns[1:]
	}
	return func(attach.Link) link.Answer { return answer }
}

func (s *simulation) configured() (order []int) {
	for i := range s.Masters {
		order = append(order, i+1)
	}
	return order
}

func (s *simulation) Look(ctx context.Context, _ link.Depth) link.Observation { return s.Glance(ctx) }

func (s *simulation) Glance(context.Context) link.Observation {
	s.At = time.Now()
	return s.Observation
}

func (s *simulation) AwaitReady(context.Context) bool { return s.on != 0 }

func (s *simulation) SaveEvidence(context.Context) (string, error) {
	return "", errors.ErrUnsupported
}

func (s *simulation) Disconnect(_ context.Context, name string) error {
	switch {
	case s.sending != nil:
		return s.sending()
	case s.on == 0 || name != s.Master(s.on).Host:
	case s.Master(s.on).Entry != name:
		s.try(s.configured())
	default:
		s.try(append(slices.DeleteFunc(s.order, func(n int) bool { return n == s.on }), s.on))
	}
	return nil
}

func (s *simulation) Failback(_ context.Context, name string) error {
	if s.sending != nil {
		return s.sending()
	}
	if s.on != 0 && name == s.Master(1).Entry {
		s.try(s.configured())
	}
	return nil
}

func (s *simulation) try(order []int) {
	if s.order, s.on = order, 0; s.Config.Link.RandomMaster {
		s.chance.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
	}
	s.Attach()
	for _, n := range order {
		m := s.Master(n)
		transport := s.Config.Link.Transport
		stays := transport == "ws" || transport == "tcp" && m.Probe.Failure == master.Refused
		if !m.Probe.Answered && !stays {
			continue
		}
		if m.Probe.Answered && m.Rehearsal.WouldConnect() {
			s.on, s.starts = n, append(s.starts, n)
			s.Attach(n)
		}
		return
	}
}

// The troubles that a standby can be in.
var troubles = map[string]func(*simulation, int){
	"well":     func(*simulation, int) {},
	"dead":     func(s *simulation, n int) { s.Fail(n, master.Refused) },
	"frozen":   func(s *simulation, n int) { s.Fail(n, master.NoGreeting) },
	"pending":  func(s *simulation, n int) { s.Master(n).Rehearsal.Key = master.KeyPending },
	"rejected": func(s *simulation, n int) { s.Master(n).Rehearsal.Key = master.KeyRejected },
	"foreign":  func(s *simulation, n int) { s.Master(n).Rehearsal.Trust = master.KeyDiffers },
}
