//go:build unix

package saltcmd

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// standIn is a salt command that keeps its input, and then runs the script.
func standIn(t *testing.T, script string) (salt Salt, input func() string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "salt")
	err := os.WriteFile(path, []byte("#!/bin/sh\necho \"$@\" >\"$0.in\"; cat >>\"$0.in\"\n"+script), 0o755)
	if err != nil {
		t.Fatal(err)
	}
	return Salt{Program: path}, func() string {
		text, _ := os.ReadFile(path + ".in")
		return string(text)
	}
}

func TestReturnsSurviveNoiseAndFloods(t *testing.T) {
	salt, _ := standIn(t, `echo 'a warning'; echo '{"early": 1}'; echo 'jid: 1'
printf '{"flood": "'; head -c 5000000 /dev/zero | tr '\0' x; echo '"}'
echo '{"gone": "Minion did not return. [No response]"}'; printf '{"a": true}\r\n{"b": "text"}'; exit 1`)
	answered, err := salt.Ping(t.Context(), All, time.Minute)
	if err != nil || len(answered) != 2 || !answered["a"] || !answered["b"] {
		t.Errorf("%v, %v", answered, err)
	}
}

func TestTheLimitEndsAJobThatSaltStillWaitsFor(t *testing.T) {
	salt, _ := standIn(t, "printf 'jid: 1\\n{\"a\": true}\\n'; exec sleep 600")
	if answered, err := salt.Ping(t.Context(), All, 50*time.Millisecond); err != nil || !answered["a"] {
		t.Errorf("%v, %v", answered, err)
	}
}

func TestAJobThatWasNotPublishedSaysWhy(t *testing.T) {
	for script, want := range map[string]string{
		`echo '"Authorization error occurred."'`: "Authorization error " +
			"occurred.",
		`echo Traceback >&2; echo 'PermissionError: /var/log/salt/master' >&2; exit 1`:         "PermissionError",
		`echo 'No minions matched the target.'; echo {}; echo 'ERROR: No return received' >&2`: "No minions matched",
		`exit 7`: "exit status 7",
	} {
		salt, _ := standIn(t, script)
		if _, err := salt.Ping(t.Context(), All, time.Minute); err == nil || !strings.Contains(err.Error(), want) ||
			errors.Is(err, ErrNotStarted) {
			t.Errorf("%s: %v", script, err)
		}
	}
	if _, err := (Salt{Program: filepath.Join(t.TempDir(), "none")}).Match(t.Context(), All); !errors.Is(err,
		ErrNotStarted) {
		t.Error(err)
	}
}

func TestATargetIsNeverAnOption(t *testing.T) {
	salt, input := standIn(t, `echo '["b", "a", "b"]'`)
	target, _ := ParseTarget("--async; $(true)")
	ids, err := salt.Match(t.Context(), target)
	if err != nil || !slices.Equal(ids, []string{"a", "b"}) ||
		!strings.HasSuffix(input(), "\n--preview-target\n--\n--async; $(true)\n") {
		t.Errorf("%v, %v, %q", ids, err, input())
	}
}

func TestTargets(t *testing.T) {
	for _, c := range []struct {
		text string
		ids  []string
		want string
	}{
		{" web* ", nil, "-- web*"},
		{"me@example", nil, "-- me@example"},
		{"a,b", nil, "--list -- a,b"},
		{"not db*", nil, "--compound -- not db*"},
		{"G@os:a,b", nil, "--compound -- G@os:a,b"},
		{"web*", []string{"a", "b.c"}, "--list -- a,b.c"},
		{"G@os:x or db*", []string{"a"}, "--compound -- ( G@os:x or db* ) and L@a"},
		{"*", []string{"a,b", "c .\n"}, `--pcre -- ^(?:a\U0000002cb|c\U00000020\U0000002e\U0000000a)\Z`},
		{"N@all", []string{"a b"}, `--compound -- ( N@all ) and E@^(?:a\U00000020b)\Z`},
	} {
		target, err := ParseTarget(c.text)
		if c.ids != nil {
			target = target.Among(c.ids)
		}
		if got := strings.Join(target.arguments(), " "); err != nil || got != c.want {
			t.Errorf("%q among %q: %s, %v", c.text, c.ids, got, err)
		}
	}
	for _, text := range []string{"", " ", "a\ncmd.run"} {
		if _, err := ParseTarget(text); err == nil {
			t.Errorf("%q was taken", text)
		}
	}
}
