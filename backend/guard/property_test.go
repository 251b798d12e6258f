package guard

import (
	"maps"
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"saltlink/backend/link"
	"saltlink/backend/link/linktest"
	"saltlink/probes/master"
)

func seconds(t *rapid.T, label string, most int) time.Duration {
	return time.Duration(rapid.IntRange(0, most).Draw(t, label)) * time.Second
}

func anyScene(t *rapid.T, config string) scene {
	s := on(config)
	links := []int{rapid.IntRange(1, len(s.Masters)).Draw(t, "on")}
	if config == linktest.ActiveActive {
		links = []int{1, 2}
	}
	s.Attach(links...)
	s.lastData(seconds(t, "last data", 300))
	if rapid.IntRange(0, 4).Draw(t, "moved") == 0 {
		s.moveFirst(rapid.SampledFrom([]master.Failure{"", master.ConnectTimeout}).Draw(t, "old address"))
	}
	failures := []master.Failure{
		"", "", "", master.NoGreeting, master.ConnectTimeout, master.NoAnswer, master.Refused, master.TLS,
	}
	for n := range s.Masters {
		if failure := rapid.SampledFrom(failures).Draw(t, "failure"); failure != "" {
			s.silence(n+1, failure, rapid.IntRange(1, 6).Draw(t, "misses"), seconds(t, "silent", 300))
		}
	}
	if rapid.IntRange(0, 4).Draw(t, "new address") == 0 {
		s.loseAddress()
	}
	return s
}

// A life is a guard's run through any faults, outcomes and restarts, with what it did.
type life struct {
	set     Settings
	now     time.Time
	memory  Memory
	history []link.Event
}

func TestNoRunOfFaultsAndRestartsBreaksARule(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l := life{set: defaults, now: time.Now()}
		l.set.Limit, l.set.CoolDown = rapid.IntRange(1, 4).Draw(t, "limit"), seconds(t, "cool-down", 120)
		config := rapid.SampledFrom([]string{
			linktest.Single, linktest.ActiveActive, linktest.Failover, failbackOverTCP,
		}).Draw(t, "config")
		for range 8 {
			s := anyScene(t, config).snapshot()
			for range rapid.IntRange(1, 8).Draw(t, "looks") {
				l.now = l.now.Add(rapid.SampledFrom([]time.Duration{
					0, time.Second, 20 * time.Second, 2 * time.Minute, 25 * time.Minute,
				}).Draw(t, "pause"))
				if rapid.IntRange(0, 9).Draw(t, "restart") == 0 {
					l.memory = Recall(l.history, l.now)
				}
				l.look(t, s)
			}
		}
	})
}

func (l *life) look(t *rapid.T, s link.Snapshot) {
	before := Memory{maps.Clone(l.memory.standing), slices.Clone(l.memory.acts)}
	decision, next := Decide(s, l.memory, l.set, l.now, rapid.Float64Range(0, 1).Draw(t, "chance"))
	if !reflect.DeepEqual(before, l.memory) {
		t.Fatalf("Decide changed the memory that it was given")
	}
	l.memory = next
	if (decision.Verdict == Wait || decision.Verdict == Limited) && !decision.Until.After(l.now) {
		t.Fatalf("it would spin: %+v", decision)
	}
	if decision.Verdict != Act {
		return
	}
	request := decision.Trouble.Request
	l.checkCause(t, s, request)
	l.checkPace(t, request)
	outcome := rapid.SampledFrom([]link.Outcome{link.Succeeded, link.Succeeded, link.Failed, link.Refused}).
		Draw(t, "outcome")
	if outcome == link.Refused {
		l.memory, _ = l.memory.Refused(request, "no", l.now)
		return
	}
	l.memory = l.memory.Acted(request, outcome, l.now)
	record := link.Record{
		Plan: link.Plan{Request: request}, Consent: link.Consent{Guard: true}, Result: &link.Result{Outcome: outcome},
	}
	l.history = append(l.history, link.Event{At: l.now, Record: &record})
}

func (l *life) checkCause(t *rapid.T, s link.Snapshot, request link.Request) {
	current, _ := s.Master(s.AttachedTo[0])
	_, stale := s.Finding(link.CodeStaleAddress)
	_, moved := s.Finding(link.CodeMasterMoved)
	standby := slices.ContainsFunc(s.Masters, func(m link.Master) bool {
		return m.Name != current.Name && m.Answers == link.Yes
	})
	justified := map[link.Action]bool{
		link.Reconnect: stale || moved,
		link.Failover: s.Mode == link.ModeFailover && standby && current.Answers == link.No &&
			current.Streak >= l.set.Misses,
		link.Failback: s.Transport == "tcp" && current.Name != m1 && s.Masters[0].Answers == link.Yes,
	}[request.Action]
	// A master that has moved answers at an address that the snapshot's verdict on it does not speak of.
	allSilent := !moved && !slices.ContainsFunc(s.Masters, func(m link.Master) bool { return m.Answers == link.Yes })
	if !justified || allSilent {
		t.Fatalf("%+v has no cause in %+v", request, s)
	}
}

func (l *life) checkPace(t *rapid.T, request link.Request) {
	inTheHour := 0
	for _, event := range l.history {
		ago, earlier := l.now.Sub(event.At), event.Record.Plan.Request
		if ago < time.Hour {
			inTheHour++
		}
		repeats := earlier.Action == request.Action && earlier.To == request.To
		if ago < l.set.CoolDown && (repeats || event.Record.Result.Outcome != link.Succeeded) {
			t.Fatalf("%+v comes %v after %+v", request, ago, earlier)
		}
	}
	if inTheHour >= l.set.Limit {
		t.Fatalf("action %d within an hour, at a limit of %d", inTheHour+1, l.set.Limit)
	}
}
