//go:build linux && wine

package windows

import (
	"encoding/json"
	"slices"
	"strings"

	"saltlink/e2e/lab"
)

// These types restate the documented JSON instead of importing the product's, so that a renamed field fails a test.

type verdict struct {
	ID          string
	SaltVersion string   `json:"salt_version"`
	AttachedTo  []string `json:"attached_to"`
	Daemon      struct{ PID int }
	Masters     []struct {
		Name, Key  string
		AliveCheck aliveCheck `json:"alive_check"`
	}
	Path     []step
	Findings []finding

	run lab.Result
}

// aliveCheck keeps the JSON words, so that null differs from false.
type aliveCheck struct {
	RemoteEnd json.RawMessage `json:"remote_end"`
	LocalEnd  json.RawMessage `json:"local_end"`
	Salt      json.RawMessage
}

type finding struct{ Code, Severity, Summary, Remedy string }

type step struct{ Step, State string }

type event struct{ Kind, From, To string }

func (m *machine) decode(run lab.Result, into any) {
	m.t.Helper()
	if err := json.Unmarshal([]byte(run.Stdout), into); err != nil {
		m.t.Fatalf("%v: %v", err, run)
	}
}

func (m *machine) check(args ...string) verdict {
	m.t.Helper()
	var document struct{ Minions []verdict }
	run := m.saltlink(append([]string{"check", "--json"}, args...)...)
	if m.decode(run, &document); len(document.Minions) != 1 {
		m.t.Fatalf("want one minion: %v", run)
	}
	document.Minions[0].run = run
	return document.Minions[0]
}

// aliveChecks gives the verdicts on the master that the minion is attached to.
func (v verdict) aliveChecks() string {
	for _, master := range v.Masters {
		if c := master.AliveCheck; slices.Contains(v.AttachedTo, master.Name) {
			return "salt " + string(c.Salt) + ", local end " + string(c.LocalEnd) + ", remote end " +
				string(c.RemoteEnd)
		}
	}
	return "connected to none"
}

// complete is false between two links, and where a busy machine left a test unknown.
func (v verdict) complete() bool {
	return len(v.AttachedTo) == 1 && !strings.Contains(v.aliveChecks(), "null")
}

func (v verdict) finding(code string) finding {
	if index := slices.IndexFunc(v.Findings, func(f finding) bool { return f.Code == code }); index >= 0 {
		return v.Findings[index]
	}
	return finding{}
}

// act runs an action, which must succeed, and returns the master that it left the minion on.
func (m *machine) act(args ...string) string {
	m.t.Helper()
	var document struct {
		Results []struct{ Outcome, To string }
	}
	var run lab.Result
	// Under Wine a rehearsal can run out of time. The action is then refused, and has changed nothing.
	for range 5 {
		if run = m.saltlink(append(args, "--yes", "--json")...); run.Code != 1 {
			break
		}
		m.t.Log(run)
	}
	if m.decode(m.must(run), &document); len(document.Results) != 1 || document.Results[0].Outcome != "succeeded" {
		m.t.Fatal(run)
	}
	return document.Results[0].To
}

func (m *machine) history() []event {
	m.t.Helper()
	var document struct{ Events []event }
	m.decode(m.must(m.saltlink("history", "--json")), &document)
	return document.Events
}

func (m *machine) wantWords(run lab.Result, words ...string) {
	m.t.Helper()
	text := strings.Join(strings.Fields(run.Stdout+run.Stderr), " ")
	for _, word := range words {
		if !strings.Contains(text, word) {
			m.t.Errorf("no %q in %v", word, run)
		}
	}
}
