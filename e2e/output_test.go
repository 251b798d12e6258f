//go:build linux

package e2e

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"saltlink/e2e/lab"
)

// These types restate the documented JSON instead of importing the product's, so that a renamed field fails a test.

// verdict is one minion in the output of check.
type verdict struct {
	ID          string
	SaltVersion string `json:"salt_version"`
	Kind        string
	Notes       []string
	Transport   string
	Mode        string
	Status      string
	AttachedTo  []string `json:"attached_to"`
	Masters     []masterVerdict
	Path        []pathStep
	Findings    []finding

	run lab.Result
}

type pathStep struct {
	Step, Master, State, Detail string
	Age                         *float64 `json:"age_ms"`
}

type masterVerdict struct {
	Name       string
	Answers    *bool
	Key        *string
	AliveCheck struct {
		RemoteEnd *bool `json:"remote_end"`
		LocalEnd  *bool `json:"local_end"`
		Salt      *bool
	} `json:"alive_check"`
}

type finding struct {
	Code, Severity  string
	Master          *string
	Summary, Remedy string
	Evidence        []string
}

// outcome is one result of an action.
type outcome struct {
	ID, Action, Outcome string
	From, To            string
	Risks               []string
	Message             string
	AtRisk              []struct{ ID string } `json:"returns_at_risk"`

	run lab.Result
}

var (
	statusCodes  = []string{"ok", "warning", "critical", "unknown"}
	outcomeCodes = []string{"succeeded", "refused", "failed", "unknown", "elsewhere"}
)

func decode(t *testing.T, run lab.Result, into any) {
	t.Helper()
	var head struct{ Schema int }
	if err := json.Unmarshal([]byte(run.Stdout), &head); err != nil || head.Schema != 1 {
		t.Fatalf("want JSON with schema 1 (%v): %v", err, run)
	}
	if err := json.Unmarshal([]byte(run.Stdout), into); err != nil {
		t.Fatalf("%v: %v", err, run)
	}
}

func verdicts(t *testing.T, run lab.Result) []verdict {
	t.Helper()
	var document struct{ Minions []verdict }
	decode(t, run, &document)
	for i := range document.Minions {
		document.Minions[i].run = run
	}
	return document.Minions
}

func onlyVerdict(t *testing.T, run lab.Result) verdict {
	t.Helper()
	all := verdicts(t, run)
	if len(all) != 1 {
		t.Fatalf("want one minion: %v", run)
	}
	if slices.Index(statusCodes, all[0].Status) != run.Code {
		t.Errorf("the exit code does not match the status: %v", run)
	}
	return all[0]
}

// check runs `saltlink check --json` on a host with one minion.
func check(t *testing.T, minion *lab.Minion, args ...string) verdict {
	t.Helper()
	return onlyVerdict(t, minion.Saltlink(append([]string{"check", "--json"}, args...)...))
}

// deepCheck returns the verdict of the first `check --deep`. In the matrix it must take at most 5 s;
// only the time gets more tries, since a busy machine can slow any one run.
func deepCheck(t *testing.T, minion *lab.Minion) verdict {
	t.Helper()
	const limit = 5 * time.Second
	args := []string{"--deep", "-c", minion.ConfigDir}
	first := check(t, minion, args...)
	best := lab.Pick(0, first.run.Took)
	for try := 0; best > limit && try < 3; try++ {
		best = min(best, check(t, minion, args...).run.Took)
	}
	if best > limit {
		t.Errorf("check --deep took %v at best, want at most %v", best, limit)
	}
	return first
}

// act runs an action with --json, and returns its one result.
func act(t *testing.T, minion *lab.Minion, args ...string) outcome {
	t.Helper()
	return onlyOutcome(t, minion.Saltlink(append(args, "--json")...))
}

func onlyOutcome(t *testing.T, run lab.Result) outcome {
	t.Helper()
	var document struct{ Results []outcome }
	decode(t, run, &document)
	if len(document.Results) != 1 {
		t.Fatalf("want one result: %v", run)
	}
	result := document.Results[0]
	result.run = run
	if slices.Index(outcomeCodes, result.Outcome) != run.Code || result.Message == "" {
		t.Errorf("want a message, and the exit code of the outcome: %v", run)
	}
	return result
}

func (o outcome) want(t *testing.T, want string) outcome {
	t.Helper()
	if o.Outcome != want {
		t.Fatalf("want the outcome %s: %v", want, o.run)
	}
	return o
}

func (o outcome) wantRisk(t *testing.T, risk string) {
	t.Helper()
	if !slices.Contains(o.Risks, risk) {
		t.Errorf("want the risk %s: %v", risk, o.run)
	}
}

func (v verdict) wantStatus(t *testing.T, status string) verdict {
	t.Helper()
	if v.Status != status {
		t.Errorf("want the status %s: %v", status, v.run)
	}
	return v
}

func (v verdict) wantAttached(t *testing.T, masters ...*lab.Master) verdict {
	t.Helper()
	var want []string
	for _, master := range masters {
		want = append(want, master.Entry)
	}
	if !slices.Equal(slices.Sorted(slices.Values(v.AttachedTo)), want) {
		t.Errorf("want it connected to %v: %v", want, v.run)
	}
	return v
}

// wantHealthy is the absence of a false alarm.
func (v verdict) wantHealthy(t *testing.T, masters ...*lab.Master) verdict {
	t.Helper()
	return v.wantStatus(t, "ok").wantAttached(t, masters...)
}

// wantCause demands that the first finding names the fault, since causes come before their symptoms.
func (v verdict) wantCause(t *testing.T, code, severity string) finding {
	t.Helper()
	found := v.wantFinding(t, code)
	if v.Findings[0].Code != code || found.Severity != severity || v.Status != severity {
		t.Errorf("want %s first, and %s: %v", code, severity, v.run)
	}
	return found
}

func (v verdict) wantFinding(t *testing.T, code string) finding {
	t.Helper()
	at := slices.IndexFunc(v.Findings, func(f finding) bool { return f.Code == code })
	if at < 0 {
		t.Fatalf("want the finding %s: %v", code, v.run)
	}
	found := v.Findings[at]
	if found.Summary == "" || found.Remedy == "" || len(found.Evidence) == 0 {
		t.Errorf("%s lacks a summary, evidence or a remedy: %v", code, v.run)
	}
	return found
}

func (v verdict) has(code string) bool {
	return slices.ContainsFunc(v.Findings, func(f finding) bool { return f.Code == code })
}

func (v verdict) wantNo(t *testing.T, code string) verdict {
	t.Helper()
	// A code that does not exist is never found.
	if page, err := os.ReadFile("../docs/findings.md"); !strings.Contains(string(page), "# "+code+"\n") {
		t.Fatalf("the docs have no finding %s (%v)", code, err)
	}
	if v.has(code) {
		t.Errorf("want no %s: %v", code, v.run)
	}
	return v
}

func (v verdict) master(t *testing.T, master *lab.Master) masterVerdict {
	t.Helper()
	at := slices.IndexFunc(v.Masters, func(m masterVerdict) bool { return m.Name == master.Entry })
	if at < 0 {
		t.Fatalf("want %s among the masters: %v", master.Entry, v.run)
	}
	return v.Masters[at]
}

// wantField checks a field that is null when unknown.
func wantField[V comparable](t *testing.T, v verdict, name string, got *V, want V) {
	t.Helper()
	if got == nil || *got != want {
		t.Errorf("want %s to be %v: %v", name, want, v.run)
	}
}

func (f finding) wantMaster(t *testing.T, master *lab.Master) finding {
	t.Helper()
	if f.Master == nil || *f.Master != master.Entry {
		t.Errorf("want it to be about %s: %+v", master.Entry, f)
	}
	return f
}

func (f finding) wantWords(t *testing.T, words ...string) finding {
	t.Helper()
	wantWords(t, strings.Join(append([]string{f.Summary, f.Remedy}, f.Evidence...), "\n"), words...)
	return f
}

func wantWords(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if word == "" || !strings.Contains(strings.ToLower(text), strings.ToLower(word)) {
			t.Errorf("want %q in:\n%s", word, text)
		}
	}
}

func call(t *testing.T, master *lab.Master, minion *lab.Minion, function string, args ...string) string {
	t.Helper()
	answer, err := master.Call(minion, lab.Patience, function, args...)
	if err != nil {
		t.Fatalf("%s: %v", function, err)
	}
	return answer
}
