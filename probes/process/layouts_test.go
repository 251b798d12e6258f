//go:build unix

package process

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"saltlink/probes/daemon"
)

const (
	titles = " MultiMinionProcessManager MinionProcessManager"
	spawn  = " -c from multiprocessing.spawn import spawn_main; spawn_main(tracker_fd=5, pipe_handle=7) " + spawnFlag
)

// row is a line of a process table. Its pid is 10 plus its place.
type row struct {
	parent int
	line   string
}

// tableOf does with the rows what a scan does with the system's.
func tableOf(rows []row) Table {
	var all []Process
	for i, r := range rows {
		line := parseCommand([]string{r.line})
		if line.runsMinion() || line.nameless() {
			all = append(all, Process{
				// No process has such a pid, so nothing is read from this machine.
				PID: 1<<30 + 10 + i, Parent: 1<<30 + r.parent, command: line, ConfigDir: line.configDir(),
				Description: daemon.Description{Instance: line.instance()}, Programs: []string{line[0]},
			})
		}
	}
	return Table{Processes: complete(all)}
}

func TestTheProcessTreeOfEachPlatform(t *testing.T) {
	const mac, nix = "/opt/salt/bin/python3.10", "/nix/store/a-python3/bin/python3.11 /nix/store/b-salt/bin/"
	const suse = "/usr/lib/venv-salt-minion/bin/python.original /usr/bin/venv-salt-minion"
	const proxy = "python3 /usr/bin/salt-proxy --proxyid="
	for name, c := range map[string]struct {
		rows []row
		dir  string
		daemon.Instance
		own  int
		jobs []int
	}{
		"macOS": {rows: []row{
			{1, mac + " /opt/salt/salt-minion -c /srv/salt"},
			{10, mac + " -c from multiprocessing.resource_tracker import main;main(4)"},
			{10, mac + spawn + " MinionKeepAlive" + titles}, {12, mac + spawn + " ProcessPayload(jid=1)"},
			{1, "/usr/bin/python3" + spawn},
		}, dir: "/srv/salt", own: 12, jobs: []int{13}},
		"macOS, with no titles": {rows: []row{{1, mac + " /opt/salt/salt-minion"}, {10, mac + spawn},
			{11, mac + spawn}},
			dir: "/etc/salt", own: 11, jobs: []int{12}},
		"FreeBSD": {rows: []row{
			{1, "python3.11:" + titles + " (python3.11)"}, {10, "python3.11:" + titles + " ProcessPayload(jid=1)"},
		}, dir: "/etc/salt", own: 10, jobs: []int{11}},
		"NixOS": {rows: []row{{1, nix + ".salt-minion-wrapped"}, {10, nix + ".salt-minion-wrapped" + titles}},
			dir: "/etc/salt", own: 11},
		"SUSE's bundle": {rows: []row{{1, suse}, {10, suse + titles}}, dir: daemon.BundleDir, own: 11},
		"3002, with a job": {rows: []row{
			{1, "python3 /usr/bin/salt-minion"}, {10, "python3 /usr/bin/salt-minion KeepAlive" + titles},
			{11, "python3 /usr/bin/salt-minion KeepAlive" + titles + " Minion._thread_return 20260304031245120345"},
		}, dir: "/etc/salt", own: 11, jobs: []int{12}},
		"one of two proxies": {rows: []row{
			{1, proxy + "a"}, {1, proxy + "b"}, {10, proxy + "a" + titles}, {11, proxy + "b" + titles},
		}, dir: "/etc/salt", Instance: daemon.Instance{Role: "proxy", ProxyID: "b"}, own: 13},
		"a syndic beside its minion": {rows: []row{
			{1, "python3 /usr/bin/salt-minion -d"}, {1, "python3 /usr/bin/salt-syndic"},
		}, dir: "/etc/salt", Instance: daemon.Instance{Role: "syndic"}, own: 11},
	} {
		table := tableOf(c.rows)
		got := table.Minion(t.Context(), Place{ConfigDir: c.dir, DefaultDir: "/etc/salt", Instance: c.Instance})
		for i := range got.Jobs {
			got.Jobs[i] -= 1 << 30
		}
		if got.Daemon == nil || got.Daemon.PID != 1<<30+c.own || !slices.Equal(got.Jobs, c.jobs) || got.Twins != nil ||
			!slices.Equal(table.ConfigDirs("/etc/salt"), []string{c.dir}) {
			t.Errorf("%s: %+v in %q, with the daemon %+v", name, got, table.ConfigDirs("/etc/salt"), got.Daemon)
		}
	}
}

func TestAPackageMayMoveTheDefaultDirectory(t *testing.T) {
	prefix := t.TempDir()
	salt := filepath.Join(prefix, "lib/python3.11/site-packages/salt")
	if os.MkdirAll(salt+"/modules", 0o700) != nil ||
		os.WriteFile(salt+"/_syspaths.py", []byte("ROOT_DIR = None\r\nCONFIG_DIR = '/srv/etc'\r\n"), 0o600) != nil {
		t.Fatal("the tree cannot be written")
	}
	table := tableOf([]row{{1, prefix + "/bin/python3.11 /usr/bin/salt-minion -d"}})
	if dirs := strings.Join(table.ConfigDirs("/etc/salt"), " "); dirs != "/srv/etc" {
		t.Errorf("got %q", dirs)
	}
}
