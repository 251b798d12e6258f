//go:build linux && matrix

package master

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"saltlink/e2e/lab"
)

func TestDrainEmptiesAMasterOfFiveMinions(t *testing.T) {
	lab.OnEverySetup(t, lab.NewZeroMQ, func(t *testing.T, spec lab.Spec) {
		// The first three share a host, so each job has to find its own minion.
		spec.Minions = []lab.MinionSpec{{}, {}, {}, {OwnHost: true}, {OwnHost: true}}
		s := site{lab.Start(t, spec)}
		m1, m2 := s.Masters[0], s.Masters[1]

		s.Step(t, "one job checks all", s.checkAll)

		if lab.Matrix() {
			s.Step(t, "an old address is dropped", func(t *testing.T) {
				s.dropOldAddress(t, m1, s.Minions[3], s.Minions[4])
			})
			s.Step(t, "no drain onto a master that publishes nothing", func(t *testing.T) {
				defer m2.StallPublisher()()
				s.run(t, m1, 1, s.via("master", "drain", "web01", "--yes"), "publisher-stalled")
				m1.WaitPing(s.Minion)
			})
		}

		s.Step(t, "drain", s.drainAll)

		s.Step(t, "the outcome is in the history, which the new master reads", func(t *testing.T) {
			result := s.run(t, m2, 0, s.via("history", "--json", "--via-salt", "web02,web05"), "through Salt")
			if strings.Count(result.Stdout, `"outcome":"succeeded"`) != 2 {
				t.Errorf("want one action for each: %v", result)
			}
		})

		if lab.Matrix() {
			s.Step(t, "master_failback is told", s.drainWithFailback)
		}

		if lab.Matrix() && spec.Release == lab.Newest && spec.Transport == "zeromq" {
			s.Step(t, "a second drain has nothing to do", func(t *testing.T) {
				s.run(t, m1, 0, s.via("master", "drain", "web0[12]", "--yes"), "Not on this master: web01 and web02")
			})
			s.Step(t, "report and failback", func(t *testing.T) {
				report := filepath.Join(s.Dir, "report.zip")
				s.run(t, m2, 0, s.via("report", "--via-salt", "web0[14]", "-o", report))
				if saved := s.Finish(s.MasterHost.Command(s.Binary(), "open", report, "--json")); len(decode[checked](t,
					saved).Minions) != 2 || !strings.Contains(saved.Stdout, "Connected to "+m2.Entry) {
					t.Error(saved)
				}
				s.run(t, m2, 0, s.via("failback", "--via-salt", "web04", "--yes"), "SUCCEEDED")
				m1.WaitPing(s.Minions[3])
			})
		}
	})
}

func (s site) checkAll(t *testing.T) {
	m1 := s.Masters[0]
	runs, counting := filepath.Join(s.Dir, "runs"), filepath.Join(s.Dir, "counting-salt")
	if err := os.WriteFile(counting, fmt.Appendf(nil, "#!/bin/sh\necho >>%s\nexec salt \"$@\"\n", runs),
		0o755); err != nil {
		t.Fatal(err)
	}
	result := s.Finish(s.command(m1,
		s.via("check", "--json", "--via-salt", "G@kernel:Linux and web*", "--salt", counting)...))
	minions := decode[checked](t, result).Minions
	if counted, _ := os.ReadFile(runs); len(minions) != 5 || len(counted) != 2 {
		t.Fatalf("salt ran %d times, want once to match and once to publish: %v", len(counted), result)
	}
	for i, got := range minions {
		if want := s.Minions[i]; got.ID != want.ID || got.ConfigDir != want.ConfigDir ||
			!slices.Equal(got.AttachedTo, []string{m1.Entry}) {
			t.Errorf("%s: %+v", want.ID, got)
		}
	}
}

func (s site) drainAll(t *testing.T) {
	m1, m2 := s.Masters[0], s.Masters[1]
	var starts []int
	for _, minion := range s.Minions {
		starts = append(starts, m2.Starts(minion))
	}
	result := s.run(t, m1, 0, s.via("master", "drain", "*", "--json", "--yes", "--batch", "3", "--pause", "0s"),
		"Batch 2 of 2")
	moved := decode[results](t, result).Results
	// It never closes a subscription that it was told to leave, and sends a start event whenever that one reconnects.
	leaks := s.Spec.Release == lab.Oldest && s.Spec.Transport == "tcp"
	for i, minion := range s.Minions {
		m2.WaitPing(minion)
		if seen := m2.Starts(minion) - starts[i]; seen == 0 || seen > 1 && !leaks ||
			moved[i].ID != minion.ID || moved[i].From != m1.Entry || moved[i].To != m2.Entry {
			t.Errorf("%s had %d start events on m2: %+v", minion.ID, seen, moved[i])
		}
	}
	lab.Eventually(t, "m1 has no subscriber", func() bool { return leaks || s.sockets(m1, "sport = :4505") == "" })
}

func (s site) drainWithFailback(t *testing.T) {
	m1, spec := s.Masters[0], s.Spec
	loyal := s.Minions[4]
	loyal.Reset(lab.MinionSpec{Options: lab.Options{"master_failback": true, "master_failback_interval": 1800}})
	drain := s.via("master", "drain", loyal.ID, "--yes", "--accept", "will-fail-back")
	switch {
	case spec.Transport == "tcp": // It never fails back.
		s.run(t, m1, 0, drain)
	case spec.Release == lab.Newest:
		s.run(t, m1, 1, drain, "would bring it back at once")
		s.run(t, m1, 0, s.via("master", "drain", "--hold", loyal.ID, "--yes"), "held there until a failback")
		s.run(t, s.Masters[1], 0, s.via("check", "--via-salt", loyal.ID), "through Salt")
	default:
		s.run(t, m1, 0, drain, "master_failback will bring web05 back", "30 min")
	}
}

func (s site) via(args ...string) []string { return append(args, "--via-program", s.Binary()) }
