//go:build linux

package compat

import (
	"archive/zip"
	"bufio"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"saltlink/backend/link"
	"saltlink/backend/report"
	"saltlink/demo"
)

// recordSwitches has the build record a failover of Salt's own, and a failback that it makes itself.
func recordSwitches(t *testing.T, d *demo.Demo, b build) {
	t.Helper()
	service := b.command("serve")
	stderr, err := service.StderrPipe()
	must(t, err)
	must(t, service.Start())
	log := bufio.NewScanner(stderr)
	await := func(text string) {
		t.Helper()
		for log.Scan() {
			if t.Log(log.Text()); strings.Contains(log.Text(), text) {
				return
			}
		}
		t.Fatalf("serve never logged %s", text)
	}
	await("msg=status")
	d.Masters[0].Kill()
	await("kind=failover")
	must(t, d.Masters[0].Start())
	b.run(0, "failback", "--yes")
	await("kind=failback")
	must(t, service.Process.Signal(os.Interrupt))
	await("msg=stopped")
	must(t, service.Wait())
}

// wantSwitches keeps a comparison from passing on two empty histories.
func wantSwitches(t *testing.T, events []link.Event) {
	t.Helper()
	for what, found := range map[string]func(link.Event) bool{
		"failover":         func(e link.Event) bool { return e.Kind == link.EventFailover },
		"failback":         func(e link.Event) bool { return e.Kind == link.EventFailback },
		"action's outcome": func(e link.Event) bool { return e.Record != nil && e.Record.Result != nil },
	} {
		if !slices.ContainsFunc(events, found) {
			t.Errorf("the history has no %s: %+v", what, events)
		}
	}
}

func TestAReleasedStoreGivesTheSameEvents(t *testing.T) {
	d, released, current := builds(t, demo.Spec{Scenario: "healthy"})
	recordSwitches(t, d, released)
	// With no daemon and no log, only the store can tell. Each build reads a copy that the other has not touched.
	d.Minions[0].Kill()
	must(t, os.Remove(filepath.Join(filepath.Dir(released.configDir), "minion.log")))
	current.stateDir = filepath.Join(d.Dir, "copy")
	must(t, os.Mkdir(current.stateDir, 0o700))
	must(t, os.CopyFS(current.stateDir, os.DirFS(released.stateDir)))

	type history struct{ Events json.RawMessage }
	want := decode[history](t, released.run(0, "history", "--json"))
	got := decode[history](t, current.run(0, "history", "--json"))
	wantSwitches(t, decode[[]link.Event](t, want.Events))
	wantAllOf(t, "the history", want.Events, got.Events)
}

// whereToRun is the one thing that this build adds to a saved remedy: the minion that its command is for.
var whereToRun = regexp.MustCompile("` on (web01|minion-1)")

func TestAReleasedReportOpensWhole(t *testing.T) {
	d, released, current := builds(t, demo.Spec{Scenario: "healthy"})
	recordSwitches(t, d, released)
	d.Masters[1].Kill() // for a finding
	const warning = 1
	for name, flags := range map[string][]string{"plain.zip": nil, "masked.zip": {"--mask"}} {
		path := filepath.Join(t.TempDir(), name)
		released.run(0, append([]string{"report", "-o", path}, flags...)...)
		shown := released.run(warning, "open", "--json", path)
		got := current.run(warning, "open", "--json", path)
		wantAllOf(t, "the check of "+name, shown, whereToRun.ReplaceAll(got, []byte("`")))
		wantWhatIsSaved(t, path)
	}
}

// wantWhatIsSaved compares with the archive what only the console shows of a report.
func wantWhatIsSaved(t *testing.T, path string) {
	t.Helper()
	archive, err := zip.OpenReader(path)
	must(t, err)
	defer archive.Close()
	text, err := fs.ReadFile(archive, "report.json")
	must(t, err)
	type entry struct{ History, Observation json.RawMessage }
	saved := decode[struct{ Minions []entry }](t, text).Minions[0]

	hosts, err := report.Open(path)
	must(t, err)
	minion := hosts[0].Minions(t.Context())[0]
	history, err := minion.History(t.Context(), link.Query{})
	must(t, err)
	observation, err := minion.Observe(t.Context(), link.Quick)
	must(t, err)
	wantSwitches(t, history.Events)
	wantAllOf(t, "the saved history", saved.History, encode(t, history))
	wantAllOf(t, "the saved observation", saved.Observation, encode(t, observation))
}

func encode(t *testing.T, value any) []byte {
	t.Helper()
	text, err := json.Marshal(value)
	must(t, err)
	return text
}
