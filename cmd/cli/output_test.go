package cli

import (
	"bytes"
	"errors"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"
)

var errFull = errors.New("no space left on device")

// failing is an output that takes nothing.
type failing struct{ err error }

func (f failing) Write([]byte) (int, error) { return 0, f.err }

func TestOutputThatCannotBeWrittenFailsEveryCommand(t *testing.T) {
	d, _ := onStandIn(t, "healthy")
	nothing, err := os.Open(os.DevNull)
	if err != nil {
		t.Fatal(err)
	}
	defer nothing.Close()
	want := func(line string, out io.Writer, code, causes int) {
		t.Helper()
		var stderr bytes.Buffer
		args := append(strings.Fields(line), "-c", d.Minions[0].ConfigDir, "--state-dir", d.StateDir)
		got := (&app{stdin: nothing, stdout: out, stderr: &stderr}).run(t.Context(), args)
		if got != code || strings.Count(stderr.String(), "cannot write the output: "+errFull.Error()) != causes {
			t.Errorf("%s: want exit %d and the cause %d times, got %d: %s", line, code, causes, got, &stderr)
		}
	}
	full, closed := failing{errFull}, failing{syscall.EPIPE}
	for line, code := range map[string]int{
		"config": exitTrouble, "config --json": exitTrouble, "history": exitTrouble, "history --json": exitTrouble,
		"report -o -": exitTrouble, "report -o " + t.TempDir(): exitTrouble,
		"--help": exitTrouble, "--version": exitTrouble, "completion bash": exitTrouble,
		// To a monitoring system and after an action, 2 would tell of a fault that nobody saw.
		"": exitUnknown, "check": exitUnknown, "check --json": exitUnknown,
		"failover --yes --dry-run": exitUnknown, "failover --yes --dry-run --json": exitUnknown,
	} {
		want(line, full, code, 1)
		want(line, closed, 0, 0)
	}
	d.Masters[1].Kill()
	want("check", full, 1, 1)
	want("check", closed, 1, 0)
}
