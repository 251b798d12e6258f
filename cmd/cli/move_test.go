package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"saltlink/backend/link"
)

func TestMoveFlagsAreRefusedWithTheirCause(t *testing.T) {
	for line, cause := range map[string]string{
		"failover --hold soon":         `"soon"`,
		"failover --hold=":             "--hold takes a time",
		"failover --hold 0":            "from 1s",
		"failover --hold 5m 6m":        "5m",
		"failover 5m":                  "5m",
		"failback --hold":              "--hold",
		"failover --wait -1s":          "--wait must be",
		"reconnect --wait 1h":          "--wait must be",
		"master drain web --hold late": `"late"`,
	} {
		runLine(t, strings.Fields(line)...).want(t, exitUsage, cause)
	}
}

func TestAHoldTakesItsTimeInEitherForm(t *testing.T) {
	_, run := onStandIn(t, "healthy")
	for flags, want := range map[string]link.Request{
		"--hold": {Hold: true},
		"--hold 90m --wait 0": {
			Hold: true, HoldFor: link.Millis(90 * time.Minute), Wait: link.Millis(time.Millisecond),
		},
		"--hold=2h --wait 30s": {Hold: true, HoldFor: link.Millis(2 * time.Hour)},
	} {
		var got struct{ Plans []link.Plan }
		want.Action = link.Failover
		r := run(strings.Fields("failover --dry-run --json " + flags)...)
		if err := json.Unmarshal([]byte(r.stdout), &got); err != nil || got.Plans[0].Request != want {
			t.Errorf("%s: %v %s%s", flags, err, r.stdout, r.stderr)
		}
	}
	run("failover", "--yes", "--hold").want(t, 0, "held there until a failback")
	run("check").want(t, 0, "A restart of the minion ends the hold")
	run("failback", "--yes").want(t, 0, "This ends the hold")
	if out := run("check").stdout; strings.Contains(out, "held") {
		t.Error(out)
	}
}

func TestAPauseIsShownUntilItIsResumed(t *testing.T) {
	d, run := onStandIn(t, "healthy")
	run("serve", "resume").want(t, 0, "was not paused")
	run("serve", "pause", "2h").want(t, 0, "paused until")
	run("check").want(t, 0, "guard-paused")
	if err := os.WriteFile(filepath.Join(d.StateDir, "terms", "pause.json"), []byte("{"), 0o600); err != nil {
		t.Fatal(err)
	}
	run("check").want(t, 0, "by an unknown user")
	run("serve", "resume").want(t, 0, "no longer paused")
	if out := run("check").stdout; strings.Contains(out, "paused") {
		t.Error(out)
	}
}
