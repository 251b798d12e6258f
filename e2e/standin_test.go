//go:build linux && matrix

package e2e

import (
	"bytes"
	"os"
	"regexp"
	"slices"
	"testing"
	"time"

	"saltlink/demo"
	"saltlink/e2e/lab"
	"saltlink/probes/bus"
	"saltlink/probes/config"
	"saltlink/probes/master"
)

// stageSpec is a failover minion on three masters.
type stageSpec struct {
	scenario string // the demo's
	minion   lab.MinionSpec
}

// stage is what real Salt and the demo's stand-ins have in common.
type stage struct {
	*testing.T
	configDir, winStatus string
	host                 *lab.Host // nil for the stand-ins, which are on this host
	masters              []stageMaster
	bus                  *bus.Client
}

type stageMaster struct {
	name                       string
	ping                       func() bool
	starts                     func() int
	freeze, thaw, kill, revive func()
	setKey                     func(lab.KeyState)
}

const stageRelease = "3006.9" // the release that the stand-ins play

var (
	stageCalm = stageSpec{"healthy",
		lab.MinionSpec{Options: lab.Options{"master_alive_interval": lab.RareAliveCheck, "log_level_logfile": "info"}}}
	stageChecking = stageSpec{"healthy", lab.MinionSpec{Options: lab.Options{"master_alive_interval": 2}}}
	stageWrongEnd = stageSpec{"flap",
		lab.MinionSpec{WindowsCheck: true, NoWait: true, Options: lab.Options{"master_alive_interval": 2}}}
	stageBehaviours = []struct {
		name string
		spec stageSpec
		test func(stage)
	}{
		{"events move it", stageCalm, stage.eventsMoveIt},
		{"it misses a frozen master and leaves a dead one", stageChecking, stage.masterFaults},
		{"a pending key strands it", stageCalm, stage.keys},
		{"the wrong end flaps until it is patched", stageWrongEnd, stage.wrongEnd},
	}
)

// TestStandInBehavesAsSalt keeps the demo honest: each behaviour must hold of both.
func TestStandInBehavesAsSalt(t *testing.T) {
	t.Parallel()
	t.Run("stand-in", func(t *testing.T) {
		t.Parallel()
		for _, b := range stageBehaviours {
			t.Run(b.name, func(t *testing.T) {
				t.Parallel()
				b.test(standInStage(t, b.spec))
			})
		}
	})
	t.Run("salt", func(t *testing.T) {
		t.Parallel()
		l := startWith(t, lab.Spec{Release: stageRelease, Addressing: lab.ByIPv4}, lab.MinionSpec{Stopped: true},
			lab.Masters(3)...)
		for _, b := range stageBehaviours {
			l.Step(t, b.name, func(t *testing.T) { b.test(saltStage(t, l, b.spec)) })
		}
	})
}

func saltStage(t *testing.T, l *lab.Lab, spec stageSpec) stage {
	l.Minion.Reset(spec.minion)
	l.Masters[0].AwaitLull()
	s := stage{T: t, configDir: l.Minion.ConfigDir, winStatus: l.Minion.WinStatus, host: l.Minion.Host,
		bus: probeBus(t, l.Minion.ConfigDir, stageRelease)}
	for _, m := range l.Masters {
		s.masters = append(s.masters, stageMaster{
			name: m.Name, freeze: m.Freeze, thaw: m.Thaw, kill: m.Kill, revive: m.Start,
			ping: func() bool {
				defer m.AwaitLull() // A bare event may follow, which unlike an action does not wait for one.
				return m.Ping(l.Minion, 2*time.Second)
			},
			starts: func() int { return m.Starts(l.Minion) },
			setKey: func(state lab.KeyState) { m.SetKey(l.Minion, state) },
		})
	}
	return s
}

func standInStage(t *testing.T, spec stageSpec) stage {
	d, err := demo.Start(t.Context(), demo.Spec{Scenario: spec.scenario, Options: demo.Options(spec.minion.Options)})
	if err != nil {
		t.Fatal(err)
	}
	minion := d.Minions[0]
	s := stage{T: t, configDir: minion.ConfigDir, winStatus: minion.WinStatus,
		bus: probeBus(t, minion.ConfigDir, stageRelease)}
	t.Cleanup(func() { s.must(d.Close()) })
	for _, m := range d.Masters {
		s.masters = append(s.masters, stageMaster{
			name: m.Name, freeze: m.Freeze, thaw: m.Thaw, kill: m.Kill, revive: func() { s.must(m.Start()) },
			ping:   func() bool { return m.Ping(minion.ID, 2*time.Second) },
			starts: func() int { return m.Starts(minion.ID) },
			setKey: func(state lab.KeyState) {
				m.SetKey(minion.ID, map[lab.KeyState]demo.KeyState{lab.Accepted: demo.Accepted,
					lab.Pending: demo.Pending, lab.Rejected: demo.Rejected}[state])
			},
		})
	}
	return s
}

func (s stage) eventsMoveIt() {
	s.must(s.bus.Disconnect(probeContext(s.T, lab.Patience), s.masters[1].name))
	s.wantStays(0)
	jobs := s.bus.Schedule(probeContext(s.T, lab.Patience)).Jobs
	if !slices.ContainsFunc(jobs, func(j bus.Job) bool {
		return j.Name == "__master_alive_"+s.masters[0].name && j.Function == "status.master" &&
			j.Seconds == lab.RareAliveCheck && j.Master == s.masters[0].name
	}) {
		s.Errorf("the schedule is %+v", jobs)
	}
	for _, from := range []int{0, 1, 2, 0} {
		s.wantMove((from+1)%3, func() {
			s.must(s.bus.Disconnect(probeContext(s.T, lab.Patience), s.masters[from].name))
		})
	}
	for range 2 { // The second drops a healthy link to the first master.
		s.wantMove(0, func() { s.must(s.bus.Failback(probeContext(s.T, lab.Patience), s.masters[0].name)) })
	}

	log, err := os.ReadFile(s.options().LogFile)
	s.must(err)
	first, second := regexp.QuoteMeta(s.masters[0].name), regexp.QuoteMeta(s.masters[1].name)
	if !regexp.MustCompile(`(?s)\[INFO    \]\[\d+\] Connection to master ` + first +
		` lost\n.*Moving possibly failed master ` + first +
		` .*Re-initialising subsystems for new master ` + second +
		`\n.*Minion is ready to receive requests!`).Match(log) {
		s.Errorf("the log does not tell the failover:\n%s", log)
	}
}

func (s stage) masterFaults() {
	s.masters[0].freeze()
	got := s.rehearse(0, 2*time.Second).Probe
	starts := s.masters[1].starts()
	lab.Throughout(s, 3*time.Second, "no failover from a frozen master", func() bool {
		return s.masters[1].starts() == starts
	})
	s.masters[0].thaw()
	if got.Failure != master.NoGreeting {
		s.Errorf("frozen: %+v", got)
	}

	s.wantMove(1, s.masters[0].kill)
	if got := s.rehearse(0, lab.Patience).Probe; got.Failure != master.Refused {
		s.Errorf("killed: %+v", got)
	}
	s.masters[0].revive()
	s.wantStays(1)
}

func (s stage) keys() {
	for _, state := range []lab.KeyState{lab.Accepted, lab.Rejected, lab.Pending} {
		s.masters[1].setKey(state)
		if r := s.rehearse(1, lab.Patience); string(r.Key) != string(state) ||
			r.WouldConnect() != (r.PublishPort == s.options().PublishPort) {
			s.Errorf("%s: %+v", state, r)
		}
	}
	starts := s.starts()
	s.must(s.bus.Disconnect(probeContext(s.T, lab.Patience), s.masters[0].name))
	s.must(s.bus.Failback(probeContext(s.T, lab.Patience), s.masters[0].name))
	lab.Throughout(s, 5*time.Second, "it stays stranded", func() bool { return s.starts() == starts })
	if s.masters[0].ping() || !s.bus.Schedule(probeContext(s.T, lab.Patience)).Answered {
		s.Error("a stranded minion should take no job, and still answer on its bus")
	}
	s.wantMove(1, func() { s.masters[1].setKey(lab.Accepted) })
}

func (s stage) wrongEnd() {
	for range 2 {
		if e := probeAwait(s.T, s.bus, bus.Disconnected); e.Own {
			s.Errorf("%+v", e)
		}
		probeAwait(s.T, s.bus, bus.Connected)
	}
	module, err := os.ReadFile(s.winStatus)
	s.must(err)
	s.must(os.WriteFile(s.winStatus+".new", bytes.ReplaceAll(module, []byte("conn.laddr"), []byte("conn.raddr")),
		0o600))
	s.must(os.Rename(s.winStatus+".new", s.winStatus))
	starts, since := s.starts(), time.Now()
	lab.Eventually(s, "three checks pass in a row", func() bool {
		if now := s.starts(); now != starts {
			starts, since = now, time.Now()
		}
		return time.Since(since) > 7*time.Second
	})
	lab.Eventually(s, "a job comes back", func() bool {
		return slices.ContainsFunc(s.masters, func(m stageMaster) bool { return m.ping() })
	})
}

func (s stage) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s stage) options() config.Link { return config.Load(s.configDir, config.Installation{}).Link }

func (s stage) starts() (n int) {
	for _, m := range s.masters {
		n += m.starts()
	}
	return n
}

func (s stage) rehearse(m int, limit time.Duration) master.Rehearsal {
	target, id := master.Target{Host: s.masters[m].name, Port: s.options().MasterPort},
		probeIdentity(s.configDir, stageRelease)
	rehearse := func() master.Rehearsal { return master.Rehearse(probeContext(s.T, limit), target, id) }
	if s.host == nil {
		return rehearse()
	}
	return onHost(s.T, s.host, rehearse)
}

func (s stage) wantMove(to int, cause func()) {
	s.Helper()
	starts := s.masters[to].starts()
	cause()
	lab.Eventually(s, "a start event on "+s.masters[to].name, func() bool { return s.masters[to].starts() > starts })
	lab.Eventually(s, "a job from "+s.masters[to].name, s.masters[to].ping)
}

func (s stage) wantStays(on int) {
	s.Helper()
	starts := s.starts()
	lab.Throughout(s, 3*time.Second, "no start event", func() bool { return s.starts() == starts })
	lab.Eventually(s, "a job from "+s.masters[on].name, s.masters[on].ping)
}
