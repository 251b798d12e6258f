package runbook

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestACommandThatNoTestRunsIsAnError(t *testing.T) {
	page, err := os.ReadFile("../../docs/runbooks.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, added := range []string{
		"Run `saltlink check`.",
		"```sh\nsaltlink check\n```",
		"```console\n$ saltlink check\n$ salt-key -L\n```",
		"## Another runbook\n```console\n$ saltlink check\n```",
	} {
		path := filepath.Join(t.TempDir(), "page.md")
		if err := os.WriteFile(path, append(page, added...), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Read(path); err == nil || !strings.Contains(err.Error(), "no test runs") {
			t.Errorf("%q gave %v", added, err)
		}
	}
}

func TestOnlyNumbersAndSpacingMayDiffer(t *testing.T) {
	step := Step{Output: []string{"m1   answers in 0.3 ms, ... ok"}, Code: 2}
	if err := step.Compare(2, "m1 answers in 2 s, and is ok"); err != nil {
		t.Error(err)
	}
	if step.Compare(0, "m1 answers in 2 s, and is ok") == nil ||
		step.Compare(2, "m2 answers in 2 s, and is ok") == nil {
		t.Error("another exit code or another master passed")
	}
}
