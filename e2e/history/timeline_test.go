//go:build linux

package history

import (
	"bufio"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"saltlink/backend/link"
	"saltlink/backend/store"
	"saltlink/e2e/lab"
)

const awayAndBack = "lost m1; failover m1>m2; failback m2>m1"

func TestHistoryReachesBackAtTheDefaultLogLevel(t *testing.T) {
	lab.OnEveryRelease(t, lab.OldZeroMQ, func(t *testing.T, spec lab.Spec) {
		l := lab.Start(t, lab.Spec{Release: spec.Release, Minions: []lab.MinionSpec{{Options: lab.Options{
			"log_level": nil, "log_level_logfile": nil, "master_alive_interval": 5, "master_failback": true,
			"master_failback_interval": 8,
		}}}})
		for _, step := range []struct {
			name string
			run  func(*testing.T, *lab.Lab)
		}{
			{"the console is opened only afterwards", arriveLate},
			{"a move that is watched appears once", watchAMove},
			{"the store outlasts the log", loseTheLog},
			{"a killed action has left its intent", killAnAction},
		} {
			if !l.Step(t, step.name, func(t *testing.T) { step.run(t, l) }) {
				return
			}
		}
	})
}

func arriveLate(t *testing.T, l *lab.Lab) {
	minion, m1, m2 := l.Minion, l.Masters[0], l.Masters[1]
	m1.Kill()
	m2.WaitPing(minion)
	m1.Start()
	m1.WaitPing(minion)
	if strings.Contains(minion.Log(), "[INFO") {
		t.Fatal("the minion does not log at the default level")
	}
	minion.Host.Run(l.Program("salt-call"), "-c", minion.ConfigDir, "test.ping")

	minion.Saltlink("check")
	wantMoves(t, "from the log alone", minion, awayAndBack)
	if _, err := os.Lstat(minion.StateDir); !os.IsNotExist(err) {
		t.Fatalf("check or history made the state directory: %v", err)
	}
	for _, when := range []string{"after the first console", "after reopening"} {
		term := openHistoryView(t, minion)
		term.Wait("failover", "failback", "2 switches")
		quit(t, term)
		wantMoves(t, when, minion, awayAndBack)
	}
	for _, path := range []string{minion.StateDir, filepath.Join(minion.StateDir, store.FileName)} {
		if mode := must(os.Stat(path)).Mode(); mode.Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, mode)
		}
	}
}

// watchAMove has two consoles, an action and the log witness the same switch.
func watchAMove(t *testing.T, l *lab.Lab) {
	minion := l.Minion
	first, second := openHistoryView(t, minion), openHistoryView(t, minion)
	first.Wait("2 switches")
	second.Wait("2 switches")
	if refused := minion.Saltlink("failover", "--yes"); refused.Code != 1 {
		t.Fatalf("a risk was not accepted: %v", refused)
	}
	if record := last(eventsOf(t, minion), link.EventAction).Record; record == nil || record.Result == nil ||
		record.Result.Outcome != link.Refused {
		t.Fatalf("the refusal is on record as %+v", record)
	}

	starts := l.Masters[0].Starts(minion)
	failover := minion.Command("failover", "--yes", "--accept", string(link.RiskWillFailBack))
	failover.Env = append(failover.Env, "SUDO_USER=operator1", "SSH_CONNECTION=198.51.100.7 50022 192.0.2.100 22")
	succeed(t, l.Finish(failover))
	lab.Eventually(t, "Salt fails back", func() bool { return l.Masters[0].Starts(minion) > starts })
	l.Masters[0].WaitPing(minion)
	first.Wait("4 switches")
	second.Wait("4 switches")
	quit(t, first)
	quit(t, second)

	wantMoves(t, "after both consoles", minion, awayAndBack+"; "+awayAndBack)
	events := eventsOf(t, minion)
	if move := last(events, link.EventFailover); move.Cause != link.CauseOperator || move.Inferred {
		t.Errorf("the forced move is told as %+v", move)
	}
	record := last(events, link.EventAction).Record
	if record.Who != "operator1 as root over ssh from 198.51.100.7" || record.Plan.To != l.Masters[1].Entry ||
		record.Result.Outcome != link.Succeeded {
		t.Errorf("the action is on record as %+v", record)
	}
}

func loseTheLog(t *testing.T, l *lab.Lab) {
	must(0, os.Truncate(l.Minion.LogFile, 0))
	wantMoves(t, "with the log emptied", l.Minion, awayAndBack+"; "+awayAndBack)
}

// killAnAction stops a reconnect at the moment when it says that it has begun.
func killAnAction(t *testing.T, l *lab.Lab) {
	began := time.Now()
	action := l.Minion.Command("reconnect", "--yes", "--accept", string(link.RiskViaOtherMasters), "--accept",
		string(link.RiskWillFailBack))
	steps := bufio.NewScanner(must(action.StderrPipe()))
	must(0, action.Start())
	for steps.Scan() {
		if strings.HasPrefix(steps.Text(), "  ... ") {
			break
		}
	}
	_ = action.Process.Kill()
	_ = action.Wait()
	event := last(eventsOf(t, l.Minion), link.EventAction)
	if event.At.Before(began) || event.Record.Plan.Request.Action != link.Reconnect ||
		event.Record.Plan.Refusal != nil {
		t.Errorf("the last action on record is %+v", event.Record)
	}
}
