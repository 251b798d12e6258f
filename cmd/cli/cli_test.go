package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"saltlink/backend/link"
	"saltlink/backend/printout"
	"saltlink/demo"
)

// ran is what a command line did.
type ran struct {
	code           int
	stdout, stderr string
}

func runLine(t *testing.T, args ...string) ran {
	t.Helper()
	nothing, err := os.Open(os.DevNull)
	if err != nil {
		t.Fatal(err)
	}
	defer nothing.Close()
	var stdout, stderr bytes.Buffer
	code := (&app{stdin: nothing, stdout: &stdout, stderr: &stderr}).run(t.Context(), args)
	return ran{code, stdout.String(), stderr.String()}
}

func (r ran) want(t *testing.T, code int, words ...string) ran {
	t.Helper()
	missing := slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(r.stdout+r.stderr, word) })
	if r.code != code || missing {
		t.Errorf("want exit %d and %q, got %d:\n%s%s", code, words, r.code, r.stdout, r.stderr)
	}
	return r
}

// onStandIn returns a way to run command lines on a stand-in minion.
func onStandIn(t *testing.T, scenario string) (*demo.Demo, func(args ...string) ran) {
	t.Helper()
	d, err := demo.Start(t.Context(), demo.Spec{Scenario: scenario})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = d.Close() })
	return d, func(args ...string) ran {
		return runLine(t, append(args, "-c", d.Minions[0].ConfigDir, "--state-dir", d.StateDir)...)
	}
}

func TestBadUsageExits64AndNamesTheCause(t *testing.T) {
	for line, cause := range map[string]string{
		"chek":                    "chek",
		"check --deeep":           "--deeep",
		"check now":               "now",
		"fix":                     "alive-check-wrong-end",
		"failover --accept force": "via-other-masters",
		"failover --to":           "--to",
		"failover --to=":          "--to is empty",
		"failback --config-dir=":  "--config-dir is empty",
	} {
		if r := runLine(t, strings.Fields(line)...).want(t, exitUsage, cause, "--help"); r.stdout != "" {
			t.Errorf("%s wrote on standard output: %s", line, r.stdout)
		}
	}
}

func TestCheckIsAMonitoringPlugin(t *testing.T) {
	d, run := onStandIn(t, "healthy")
	first, rest, _ := strings.Cut(run("check").want(t, 0).stdout, "\n")
	pluginLine := regexp.MustCompile(`^SALTLINK OK - Connected to [^|]+ \| attached=1;;;0 ` +
		`answering=\d;;;0;\d switches=0;;;0( 'ping_[^']+'=[0-9.]+s;;;0)+$`)
	if !pluginLine.MatchString(first) || strings.Contains(rest, "|") {
		t.Errorf("got %s\n%s", first, rest)
	}
	run().want(t, 0, "SALTLINK OK")
	d.Masters[1].Kill()
	run("check").want(t, 1, "SALTLINK WARNING", "master-unreachable", "=U")
	d.Minions[0].Kill()
	run("check").want(t, 2, "SALTLINK CRITICAL", "minion-down")
	runLine(t, "check", "-c", t.TempDir()).want(t, 3, "SALTLINK UNKNOWN", "no-minion")
}

func TestAnActionNeedsConsentAndKeepsJSONClean(t *testing.T) {
	_, run := onStandIn(t, "healthy")
	run("failover").want(t, 1, "--yes")
	run("failover", "--yes", "--read-only").want(t, 1, "read-only")
	run("failover", "--yes", "--dry-run").want(t, 0, "start event", "Nothing was changed")
	run("failback", "--yes").want(t, 1, "already on")

	var document struct{ Results []link.Result }
	moved := run("failover", "--yes", "--json", "--accept", "random-order").want(t, 0)
	err := json.Unmarshal([]byte(moved.stdout), &document)
	if err != nil || len(document.Results) != 1 || document.Results[0].Outcome != link.Succeeded {
		t.Fatalf("%v: %s", err, moved.stdout)
	}
	run("check").want(t, 0, "Connected to "+document.Results[0].To)
	run("failback", "--yes").want(t, 0, "SUCCEEDED")
}

func TestFixRunsTheActionThatFixesAFinding(t *testing.T) {
	d, run := onStandIn(t, "healthy")
	run("fix", "master-unresponsive", "--yes").want(t, 1, "does not have the finding master-unresponsive now")
	d.Masters[0].Freeze()
	run("fix", "master-unresponsive", "--yes", "--json").want(t, 0, `"action": "failover"`, `"outcome": "succeeded"`)
	run("fix", "master-unresponsive", "--yes").want(t, 1, "has no fix for master-unresponsive here", "frozen")
}

func TestTheConfigSilencesAdvice(t *testing.T) {
	d, run := onStandIn(t, "healthy")
	run("check").want(t, 0, "INFO  keepalive-default")
	path := filepath.Join(d.Minions[0].ConfigDir, "minion.d", "saltlink.conf")
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700),
		os.WriteFile(path, []byte("saltlink_ignore: [keepalive-default, typo]\n"), 0o600)); err != nil {
		t.Fatal(err)
	}
	after := run("check").want(t, 0, "Ignored by saltlink_ignore: keepalive-default.", "has typo, which is not")
	if strings.Contains(after.stdout, "INFO  keepalive-default") {
		t.Error(after.stdout)
	}
}

func TestAmongSeveralHostsAnUnreadConfigNamesItsOwn(t *testing.T) {
	var stderr bytes.Buffer
	err := (&app{stdout: &stderr, stderr: &stderr}).printConfigs([]printout.Config{
		{Host: "web01"}, {Host: "web02", Unread: "There is no minion config."},
	}, false)
	want := "saltlink: web02: There is no minion config.\n"
	if !errors.Is(err, exit(exitTrouble)) || stderr.String() != want {
		t.Errorf("got %v and %q", err, &stderr)
	}
}

func TestConfigGivesSaltsValuesAndTheirPlaces(t *testing.T) {
	config := func(sample string, args ...string) ran {
		return runLine(t, append(args, "config", "-c",
			filepath.Join("..", "..", "probes", "config", "testdata", "samples", sample))...)
	}
	compact := func(r ran) ran {
		r.stdout = strings.Join(strings.Fields(r.stdout), "")
		return r
	}
	compact(config("drop-in-list-replaces-main", "--json")).
		want(t, 0, `"schema":1`, `"master":"minion.d/master.conf:1"`, `"master_port":4506`)
	compact(config("quoted-booleans-and-numbers", "--json")).
		want(t, 0, `"master_failback":"False"`, `"code":"config-suspect"`)
	compact(config("master-type-func", "--json")).want(t, 0, `"master":null`, `"unknown":["master"]`)
	compact(config("drop-in-broken", "--json")).
		want(t, exitTrouble, `"error":{"file":"minion.d/20-broken.conf","line":`)
	config("utf16-powershell").want(t, exitTrouble, "UTF-16", "save it as UTF-8", "m1.example.com")
	config("no-such-directory").want(t, exitTrouble, "no minion config")
}
