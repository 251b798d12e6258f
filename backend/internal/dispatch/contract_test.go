//go:build linux

// The contract of link.Minion, held against the real code of every way to reach one.
package dispatch_test

import (
	"context"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"saltlink/backend/diagnose"
	"saltlink/backend/link"
)

const (
	patience = 3 * time.Minute
	// escape would clear a terminal's screen.
	escape = "\x1b[2J"
)

var (
	failover  = link.Request{Action: link.Failover}
	confirmed = link.Consent{Confirmed: true}
)

func TestLooksAgreeWithTheMinionsOwnHost(t *testing.T) {
	onEveryWay(t, func(t *testing.T, s *site) {
		here, leave := s.first(s.local(access{}))
		s.failOver(here)
		leave()
		here, _ = s.first(s.local(access{}))
		minion, _ := s.reach(access{})
		ctx, m2 := t.Context(), s.Masters[1].Name

		got, want := scrubbed(t, minion.Check(ctx, link.Quick)), here.Check(ctx, link.Quick)
		if got.Host != s.host || got.ID != "web01" || !slices.Equal(got.AttachedTo, []string{m2}) {
			t.Errorf("check: %+v", got)
		}
		same(t, "status", got.Status, want.Status)
		// A look quotes the escape in this option, and a report has lost it before it quotes.
		odd := func(o link.Option) bool { return o.Name == "user" }
		same(t, "options", slices.DeleteFunc(got.Options, odd), slices.DeleteFunc(want.Options, odd))

		seen, err := minion.Observe(ctx, link.Quick)
		if scrubbed(t, seen); err != nil || seen.Host != s.host || seen.Config.Link.User != "root" {
			t.Fatalf("observe: %+v, %v", seen, err)
		}
		same(t, "daemon", seen.Process.Daemon.PID, want.Daemon.PID)

		all := s.events(minion, link.Query{})
		same(t, "history", all, s.events(here, link.Query{}))
		moved := slices.IndexFunc(all, switchTo(m2))
		if moved < 1 {
			t.Fatalf("the history lacks the failover: %+v", all)
		}
		since := link.Query{Since: all[moved].At}
		same(t, "narrowed history", s.events(minion, since), s.events(here, since))
		if len(s.events(minion, since)) >= len(all) {
			t.Error("the query narrows nothing")
		}
	})
}

func TestAdviceReachesTheMinion(t *testing.T) {
	onEveryWay(t, func(t *testing.T, s *site) {
		minion, _ := s.reach(access{})
		seen, err := minion.Observe(t.Context(), link.Passive)
		s.must(err)
		want := strings.Replace(s.advice, "DIR", s.Minions[0].ConfigDir, 1)
		// The config command diagnoses on the near side.
		for _, snapshot := range []link.Snapshot{minion.Check(t.Context(), link.Quick), diagnose.Diagnose(seen)} {
			if finding, _ := snapshot.Finding(link.CodeKeepaliveDefault); !strings.Contains(finding.Remedy, want) {
				t.Errorf("want %q in %q", want, finding.Remedy)
			}
		}
	})
}

func TestAWatchTellsOfAMove(t *testing.T) {
	onEveryWay(t, func(t *testing.T, s *site) {
		minion, _ := s.reach(access{})
		ctx, stop := context.WithTimeout(t.Context(), patience)
		defer stop()
		updates, m2 := minion.Watch(ctx), s.Masters[1].Name
		var events []link.Event
		until := func(what string, holds func(link.Snapshot) bool) link.Update {
			for update := range updates {
				if events = append(events, scrubbed(t, update).Events...); holds(update.Snapshot) {
					return update
				}
			}
			t.Fatalf("the watch never told of %s; its events: %+v", what, events)
			return link.Update{}
		}
		before := until("the first master", func(got link.Snapshot) bool {
			return got.Host == s.host && slices.Equal(got.AttachedTo, []string{s.Masters[0].Name})
		})
		if !s.saved {
			s.failOver(minion)
			after := until("the action and the switch", func(got link.Snapshot) bool {
				return slices.Equal(got.AttachedTo, []string{m2}) && slices.ContainsFunc(events, switchTo(m2)) &&
					slices.ContainsFunc(events, actionThat(link.Succeeded))
			})
			// A later action shows that the watch has looked again, and repeats nothing.
			minion.Apply(ctx, minion.Plan(ctx, failover), link.Consent{}, nil)
			until("the refusal", func(link.Snapshot) bool { return count(events, actionThat(link.Refused)) > 0 })
			if after.Revision == before.Revision || count(events, switchTo(m2)) != 1 || count(events, isAction) != 2 {
				t.Errorf("revision %d, then %d, with the events %+v", before.Revision, after.Revision, events)
			}
		}
		stop()
		for update := range updates { // It must close.
			scrubbed(t, update)
		}
	})
}

func TestARefusalChangesNothingAndIsRecorded(t *testing.T) {
	onEveryWay(t, func(t *testing.T, s *site) {
		cancelled, cancel := context.WithCancel(t.Context())
		cancel()
		nowhere := link.Request{Action: link.Failover, To: "no" + escape + "where"}
		for _, c := range []struct {
			why     string
			access  access
			request link.Request
			consent link.Consent
			ctx     context.Context
		}{
			{"nowhere", access{}, nowhere, confirmed, t.Context()},
			{"not confirmed", access{}, failover, link.Consent{}, t.Context()},
			{"not confirmed", access{}, failover, link.Consent{}, cancelled},
			{"Cancelled", access{}, failover, confirmed, cancelled},
			{"read-only", access{nearReadOnly: true}, failover, confirmed, t.Context()},
			{"read-only", access{farReadOnly: true}, failover, confirmed, t.Context()},
		} {
			if s.saved {
				c.why = "saved report"
			}
			before := s.records()
			minion, leave := s.reach(c.access)
			plan := scrubbed(t, minion.Plan(t.Context(), c.request))
			result := scrubbed(t, minion.Apply(c.ctx, plan, c.consent, nil))
			leave()
			if result.Outcome != link.Refused || result.Host != s.host || !strings.Contains(result.Message, c.why) {
				t.Errorf("want a refusal that says %q: %+v", c.why, result)
			}
			switch added := s.records()[len(before):]; {
			case s.saved:
				same(t, "records", len(added), 0)
			case len(added) != 1 || !actionThat(link.Refused)(added[0]):
				t.Errorf("%s: the history gained %+v", c.why, added)
			case !strings.Contains(added[0].Record.Result.Message, c.why):
				t.Errorf("%s: the record says %+v", c.why, added[0].Record.Result)
			}
		}
		s.wantUnmoved()
		if signIns, _ := filepath.Glob(s.Dir + "/bin*/salt-call.runs"); len(signIns) > 0 {
			t.Error("a refusal cost a master a run of salt-call")
		}
	})
}

func TestReadOnlyRefusesAPlanFromElsewhere(t *testing.T) {
	onEveryWay(t, func(t *testing.T, s *site) {
		here, _ := s.first(s.local(access{}))
		plan := here.Plan(t.Context(), failover)
		if plan.Refusal != nil {
			t.Fatal(plan.Refusal)
		}
		plan.From += escape
		why := "read-only"
		if s.saved {
			why = "saved report"
		}
		for _, a := range []access{{nearReadOnly: true}, {farReadOnly: true}} {
			minion, leave := s.reach(a)
			blocked := minion.Check(t.Context(), link.Quick).Blocked
			for _, action := range []link.Action{link.Failover, link.Failback, link.Reconnect, link.Restart, link.Fix} {
				if !strings.Contains(blocked[action], why) {
					t.Errorf("%+v: %s is blocked by %q", a, action, blocked[action])
				}
			}
			result := scrubbed(t, minion.Apply(t.Context(), plan, confirmed, nil))
			if leave(); result.Outcome != link.Refused || !strings.HasPrefix(result.Message, blocked[link.Failover]) {
				t.Errorf("%+v: %+v", a, result)
			}
		}
		s.wantUnmoved()
	})
}

// failOver plans and applies a move, and wants the minion to take jobs from its second master.
func (s *site) failOver(minion link.Minion) {
	s.t.Helper()
	plan, target := scrubbed(s.t, minion.Plan(s.t.Context(), failover)), s.Masters[1]
	if plan.Refusal != nil || plan.Request != failover || plan.ID != "web01" || plan.To != target.Name {
		s.t.Fatalf("plan: %+v, %v", plan, plan.Refusal)
	}
	s.wantUnmoved()
	steps := 0
	result := scrubbed(s.t, minion.Apply(s.t.Context(), plan, confirmed, func(link.Step) { steps++ }))
	if result.Outcome != link.Succeeded || result.Host != plan.Host || result.To != target.Name || steps == 0 {
		s.t.Fatalf("after %d steps: %+v", steps, result)
	}
	if !target.Ping("web01", patience) {
		s.t.Fatal("the minion takes no job from its new master")
	}
}

func (s *site) wantUnmoved() {
	s.t.Helper()
	if s.Masters[0].Starts("web01") != 1 || !s.Masters[0].Ping("web01", patience) {
		s.t.Error("the minion has left its first master")
	}
}

func (s *site) events(minion link.Minion, query link.Query) []link.Event {
	s.t.Helper()
	past, err := minion.History(s.t.Context(), query)
	s.must(err)
	return scrubbed(s.t, past).Events
}

// records reads the actions that the minion's own host has on record.
func (s *site) records() []link.Event {
	here, leave := s.first(s.local(access{}))
	defer leave()
	return slices.DeleteFunc(s.events(here, link.Query{}), func(e link.Event) bool { return !isAction(e) })
}

func isAction(e link.Event) bool { return e.Record != nil }

func actionThat(outcome link.Outcome) func(link.Event) bool {
	return func(e link.Event) bool {
		return isAction(e) && e.Record.Result != nil && e.Record.Result.Outcome == outcome
	}
}

func switchTo(master string) func(link.Event) bool {
	return func(e link.Event) bool { return e.Kind == link.EventFailover && e.To == master }
}

func count(events []link.Event, counts func(link.Event) bool) (n int) {
	for _, event := range events {
		if counts(event) {
			n++
		}
	}
	return n
}

func scrubbed[T any](t *testing.T, value T) T {
	t.Helper()
	link.Rewrite(value, func(text string) string {
		if link.Clean(text) != text {
			t.Errorf("a %T holds %q", value, text)
		}
		return text
	})
	return value
}

// same compares as JSON, in which a time is the same whether or not it has travelled.
func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	gotText, _ := json.Marshal(got)
	wantText, _ := json.Marshal(want)
	if string(gotText) != string(wantText) {
		t.Errorf("%s:\n got %s\nwant %s", what, gotText, wantText)
	}
}
