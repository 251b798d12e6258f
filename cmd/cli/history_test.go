package cli

import (
	"path/filepath"
	"strings"
	"testing"
)

func ticket(name, file string) string {
	return filepath.Join("..", "..", "backend", "history", "testdata", "tickets", name, file)
}

func TestLogsAndReportsMakeOneTimeline(t *testing.T) {
	pending := ticket("master-pending", "master.log")
	line := []string{
		"history", "--tz", "UTC", "--log", "a=" + ticket("no-master", "minion.log"),
		"--log", "b=" + ticket("no-master", "minion.log"), "--master-log", pending,
		"--report", filepath.Join("..", "..", "backend", "report", "testdata", "report-1.zip"),
	}
	text := runLine(t, line...).want(t, 0, "2026-03-16 06:10:27, 2 minions started  [a and b]",
		"key-pending of db02: A minion's key waits to be accepted.  ["+pending+"]", "[web01]",
		"receives no jobs.  [a and b]", "`salt-key -a db02`").stdout
	if strings.Index(text, "key-pending of db02") > strings.Index(text, "2 minions started") {
		t.Errorf("not in order of time:\n%s", text)
	}
	runLine(t, append(line, "--json")...).want(t, 0, `"source":"a"`, `"id":"web01","source":"web01"`, `"until":null`)
}

func TestALogThatCannotBeOpenedHidesNoOther(t *testing.T) {
	runLine(t, "history", "--log", "missing.log", t.TempDir(), ticket("dns", "minion.log")).
		want(t, exitTrouble, "missing.log", "dns-failure")
}

func TestCheckWritesCSV(t *testing.T) {
	_, run := onStandIn(t, "healthy")
	run("check", "--format", "csv").want(t, 0, "id,host,status,", "\nweb01,local,ok,")
	run("check", "--format", "csv", "--json").want(t, exitUsage, "--json cannot go with --format csv")
	run("check", "--format", "xml").want(t, exitUsage, `"xml" is not text, json or csv`)
}
