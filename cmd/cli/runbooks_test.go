package cli

import (
	"runtime"
	"strings"
	"testing"
	"time"

	"saltlink/e2e/runbook"
)

// The steps that need a real master run in e2e/remote.
func TestRunbooksOnStandIns(t *testing.T) {
	steps, err := runbook.Read("../../docs/runbooks.md")
	if err != nil {
		t.Fatal(err)
	}
	scenes := map[string]struct{ scenario, fault string }{
		runbook.NoReturn: {"dropped-link", "link-dropped"},
		runbook.Flap:     {"flap", "flapping"},
	}
	books := map[string][]runbook.Step{}
	for _, step := range steps {
		if !step.NeedsLab() {
			books[step.Runbook] = append(books[step.Runbook], step)
		}
	}
	for title, book := range books {
		t.Run(title, func(t *testing.T) {
			scene, known := scenes[title]
			if !known {
				t.Fatal("no scenario plays this runbook")
			} else if runtime.GOOS != "linux" {
				t.Skip("the page shows the output on Linux")
			}
			_, run := onStandIn(t, scene.scenario)
			t.Chdir(t.TempDir())
			waitUntil(t, func() bool {
				return strings.Contains(run("check").stdout+run("history").stdout, scene.fault)
			})
			for _, step := range book {
				followStep(t, step, run)
			}
		})
	}
}

// followStep runs an action once. It repeats a command that only looks, since a flapping minion changes as it is read.
func followStep(t *testing.T, step runbook.Step, run func(args ...string) ran) {
	t.Helper()
	var err error
	looks := step.Args[0] == "check" || step.Args[0] == "history"
	waitUntil(t, func() bool {
		r := run(step.Args...)
		err = step.Compare(r.code, r.stdout+r.stderr)
		return err == nil || !looks
	})
	if err != nil {
		t.Error(err)
	}
}

func waitUntil(t *testing.T, holds func() bool) {
	t.Helper()
	again, deadline := time.Tick(500*time.Millisecond), time.After(time.Minute)
	for !holds() {
		select {
		case <-again:
		case <-deadline:
			t.Error("the state that the page shows did not come")
			return
		}
	}
}
