//go:build linux

// Package compat checks that this build reads the files that the released build wrote. It needs no Salt.
package compat

import (
	"bytes"
	"context"
	"encoding/json"
	"os/exec"
	"testing"

	"github.com/google/go-cmp/cmp"

	"saltlink/demo"
	"saltlink/e2e/lab"
)

// A build is a saltlink binary, aimed at one stand-in minion.
type build struct {
	t                           *testing.T
	binary, configDir, stateDir string
}

// builds starts a demo, and returns the released build and this one.
func builds(t *testing.T, spec demo.Spec) (d *demo.Demo, released, current build) {
	t.Helper()
	if testing.Short() {
		t.Skip("-short leaves out the tests that build the binary")
	}
	releasedBinary := lab.Released(t)
	binary, err := lab.Build()
	must(t, err)
	d, err = demo.Start(t.Context(), spec)
	must(t, err)
	t.Cleanup(func() { must(t, d.Close()) })
	dir := d.Minions[0].ConfigDir
	return d, build{t, releasedBinary, dir, d.StateDir}, build{t, binary, dir, d.StateDir}
}

func (b build) command(args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(b.t.Context(), lab.Patience)
	b.t.Cleanup(cancel)
	return exec.CommandContext(ctx, b.binary, append(args, "-c", b.configDir, "--state-dir", b.stateDir)...)
}

// run returns the standard output of a command that must exit with the code.
func (b build) run(code int, args ...string) []byte {
	b.t.Helper()
	var stderr bytes.Buffer
	cmd := b.command(args...)
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if cmd.ProcessState.ExitCode() != code {
		b.t.Fatalf("%v: want exit %d, got %v\n%s%s", cmd.Args, code, err, output, &stderr)
	}
	return output
}

func decode[T any](t *testing.T, text []byte) (value T) {
	t.Helper()
	must(t, json.Unmarshal(text, &value))
	return value
}

// wantAllOf fails unless the current JSON holds all that the released one does. Its objects may have gained fields.
func wantAllOf(t *testing.T, what string, released, current []byte) {
	t.Helper()
	want := decode[any](t, released)
	if diff := cmp.Diff(want, withFieldsOf(want, decode[any](t, current))); diff != "" {
		t.Errorf("%s differs (-released +current):\n%s", what, diff)
	}
}

// withFieldsOf drops from a value the fields that the model lacks.
func withFieldsOf(model, value any) any {
	switch value := value.(type) {
	case map[string]any:
		fields, _ := model.(map[string]any)
		for name := range value {
			if field, known := fields[name]; known {
				value[name] = withFieldsOf(field, value[name])
			} else {
				delete(value, name)
			}
		}
	case []any:
		items, _ := model.([]any)
		for i := range min(len(items), len(value)) {
			value[i] = withFieldsOf(items[i], value[i])
		}
	}
	return value
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
