//go:build linux

package history

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"saltlink/backend/link"
	"saltlink/backend/store"
	"saltlink/e2e/lab"
	"saltlink/e2e/terminal"
)

const warningSample = samples + "/failover-failback-3006.29-warning/minion.log"

func needBinary(t *testing.T) string {
	if testing.Short() {
		t.Skip("needs the built binary")
	}
	return must(lab.Build())
}

func run(stdin io.Reader, args ...string) lab.Result {
	var stdout, stderr bytes.Buffer
	command := exec.Command(args[0], args[1:]...)
	command.Stdin, command.Stdout, command.Stderr = stdin, &stdout, &stderr
	_ = command.Run()
	return lab.Result{Args: args, Stdout: stdout.String(), Stderr: stderr.String(),
		Code: command.ProcessState.ExitCode()}
}

func wantRun(t *testing.T, result lab.Result, code int, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if result.Code != code || !strings.Contains(result.Stdout+result.Stderr, text) {
			t.Errorf("want exit %d and %q from %v", code, text, result)
		}
	}
}

func TestSavedLogsOnTheCommandLine(t *testing.T) {
	binary := needBinary(t)
	for _, c := range []struct {
		stdin, args string
		code        int
		wanted      string
	}{
		{"", "--log " + warningSample + " --tz UTC", 0,
			"2026-12-25 04:42:21  failback   192.0.2.12 -> 192.0.2.11 (inferred)\n\n2 switches, 1 loss"},
		{"", "--log " + warningSample + " --tz Asia/Tokyo --json", 0,
			`{"at":"2026-12-25T04:42:10.411+09:00","kind":"failover","from":"192.0.2.11"`},
		{"", "--log " + warningSample + " --tz Asia/Tokyo --since 2026-12-25T04:42:15", 0, "1 switch, 0 losses"},
		{"", "--log " + warningSample + " --until 2026-12-24", 0, "No events."},
		{"", "--log " + warningSample + " " + warningSample + " --sources", 0,
			"    2026-12-25 04:42:21,607 [WARNING][27453] Master ip"},
		{"See:\n[INFO] Connection to master m1 lost\nThanks", "--log - --json", 0,
			`{"at":null,"kind":"lost","from":"m1"`},
		{"Dear all,\n", "--log -", 2, "standard input: it has no Salt log lines"},
		{"", "--log no-such-file", 2, "no such file"},
		{"", "--log " + samples, 2, "is a directory"},
		{"", "--log - --since soon", 64, `--since: "soon" is no time`},
		{"", "--log - --since 1h --until 2h", 64, "earlier than"},
		{"", "--log - --tz Mars", 64, "Europe/Berlin"},
		{"", "minion.log", 64, "put --log before it"},
	} {
		result := run(strings.NewReader(c.stdin), append([]string{binary, "history"}, strings.Fields(c.args)...)...)
		wantRun(t, result, c.code, c.wanted)
		if strings.Contains(c.args, "--json") && !json.Valid([]byte(result.Stdout)) {
			t.Errorf("not JSON: %v", result)
		}
	}
}

func TestProgressShowsOnATerminalAndCtrlCEndsIt(t *testing.T) {
	pipe := filepath.Join(t.TempDir(), "pipe")
	succeed(t, run(nil, "mkfifo", pipe))
	term := terminal.Start(t, exec.Command(needBinary(t), "history", "--log", pipe), 80, 24)
	writer := must(os.OpenFile(pipe, os.O_WRONLY, 0))
	defer writer.Close()
	must(writer.WriteString(strings.Repeat("2026-03-04 03:12:45,120 [salt.loader][DEBUG   ] LazyLoaded\n", 40000)))
	term.Wait("Reading the log: 2 MB")
	term.Type(terminal.CtrlC)
	if code := term.Exit(); code != 2 {
		t.Errorf("it ended with %d:\n%s", code, term.Screen())
	}
}

// idleMinion returns how to run saltlink on a minion that is down and has the sample's log, and the state directory.
func idleMinion(t *testing.T) (saltlink func(args ...string) []string, state string) {
	needBinary(t)
	log := filepath.Join(t.TempDir(), "minion")
	must(0, os.WriteFile(log, must(os.ReadFile(warningSample)), 0o600))
	base := commandOn(t, log)
	return func(args ...string) []string { return append(base[:len(base):len(base)], args...) },
		filepath.Join(filepath.Dir(log), "state")
}

func TestCheckLeavesTheStoreAlone(t *testing.T) {
	saltlink, state := idleMinion(t)
	wantRun(t, run(nil, saltlink("failover", "--yes")...), 1, "REFUSED")
	fingerprint := func() string {
		path := filepath.Join(state, store.FileName)
		return fmt.Sprint(must(os.Stat(state)).ModTime(), must(os.Stat(path)).ModTime(),
			string(must(os.ReadFile(path))))
	}
	before := fingerprint()
	wantRun(t, run(nil, saltlink("check")...), 2, "minion-down")
	wantRun(t, run(nil, saltlink("history")...), 0, "failover by", ": refused", "2 switches")
	if fingerprint() != before {
		t.Error("the state directory has changed")
	}
}

func TestCommandsGoOnWithADamagedStore(t *testing.T) {
	saltlink, state := idleMinion(t)
	must(0, store.Prepare(state))
	must(0, os.WriteFile(filepath.Join(state, store.FileName), bytes.Repeat([]byte("junk"), 500), 0o600))
	wantRun(t, run(nil, saltlink("check")...), 2, "minion-down", "it is damaged")
	wantRun(t, run(nil, saltlink("history")...), 0, "2 switches", "it is damaged")
	wantRun(t, run(nil, saltlink("failover", "--yes")...), 1, "REFUSED", "not in the history", "it is damaged")
}

func TestFullAndReadOnlyDisks(t *testing.T) {
	lab.NeedRoot(t)
	saltlink, state := idleMinion(t)
	must(0, os.Mkdir(state, 0o700))
	// The disk is a small tmpfs in a mount namespace of the script's own. The action before it is spoilt must stay on
	// record.
	const script = `disk=$1 spoil=$2; shift 2
		mount -t tmpfs -o size=256k,mode=700 tmpfs "$disk" || exit 9
		"$@" failover --yes >/dev/null; eval "$spoil" 2>/dev/null; before=$(ls -A "$disk"; cksum "$disk"/*)
		"$@" reconnect --yes; "$@" report -o "$disk"; echo "report: $?"
		[ "$before" = "$(ls -A "$disk"; cksum "$disk"/*)" ] && echo untouched
		"$@" history`
	for spoil, causes := range map[string][]string{
		`cat /dev/zero >"$disk/filler"`: {"its disk is full", "no space left"},
		`mount -o remount,ro "$disk"`:   {"it is read-only", "read-only file system"},
	} {
		result := run(nil, append([]string{"unshare", "--mount", "sh", "-c", script, "sh", state, spoil},
			saltlink()...)...)
		wantRun(t, result, 0, append(causes, "REFUSED", "report: 2", "untouched", "failover by", "2 switches")...)
	}
}

func TestSeveralMinionsInOneHistoryAndReport(t *testing.T) {
	saltlink, _ := idleMinion(t)
	// This stand-in for ssh runs the command here, so both hosts are the one minion.
	ssh := filepath.Join(t.TempDir(), "ssh")
	script := fmt.Sprintf("#!/bin/sh\nfor last; do :; done\nHOME=%s PATH=%s:$PATH exec sh -c \"$last\"\n", t.TempDir(),
		filepath.Dir(must(lab.Build())))
	must(0, os.WriteFile(ssh, []byte(script), 0o700))
	hosts := []string{"--ssh", ssh, "-H", "east.invalid", "-H", "west.invalid"}

	var document struct {
		Events []struct {
			Host, ID string
			Kind     link.EventKind
		}
	}
	must(0, json.Unmarshal([]byte(succeed(t, run(nil, saltlink(append(hosts, "history", "--json")...)...)).Stdout),
		&document))
	if got := fmt.Sprint(document.Events[:min(2, len(document.Events))]); len(document.Events) != 6 ||
		got != "[{east.invalid web01 lost} {west.invalid web01 lost}]" {
		t.Errorf("the events are %v", document.Events)
	}
	wantRun(t, run(nil, saltlink(append(hosts, "history")...)...), 0,
		"[web01 on east.invalid and web01 on west.invalid]",
		"\nweb01 on west.invalid: 2 switches")

	path := strings.TrimSpace(succeed(t,
		run(nil, saltlink(append(hosts, "report", "--mask", "-o", t.TempDir())...)...)).Stdout)
	wantRun(t, run(nil, must(lab.Build()), "open", path), 2, "0 of 2 minions ok", "minion-1 on host-1",
		"minion-1 on host-2")
}
