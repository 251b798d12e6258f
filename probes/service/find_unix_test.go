//go:build unix

package service

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"saltlink/probes/config"
	"saltlink/probes/daemon"
)

const usualUnit, usualLabel = "salt-minion.service", "com.saltstack.salt.minion"

var usualDir = config.DefaultDirs()[0]

// standIn makes a shell script the only program on the PATH.
func standIn(t *testing.T, program, body string) string {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, program), []byte("#!/bin/sh\n"+body+"\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir)
	return dir
}

func wantService(t *testing.T, what string, s Service, err error, command string) {
	t.Helper()
	if s.Command != command || command == "" && !errors.Is(err, ErrNotManaged) {
		t.Errorf("%s: %q, %v; want %q", what, s.Command, err, command)
	}
}

func minionOf(pid, supervisor int, dir string) Minion {
	return Minion{PID: pid, Supervisor: supervisor, ConfigDir: dir}
}

func stopped(i daemon.Instance) Minion { return Minion{ConfigDir: usualDir, Instance: i} }

func TestSystemdGivesOnlyTheMinionsOwnUnit(t *testing.T) {
	standIn(t, "systemctl",
		`unit() { printf 'MainPID=%s\nExecStart={ path=x ; argv[]=%s ; ignore_errors=no }\nEnvironment=%s\n' "$@"; }
case $2 in
salt-minion.service) unit 10 /usr/bin/salt-minion "" ;;
second.service) unit 20 "/usr/bin/python3 /usr/bin/salt-minion -c /srv/second" "" ;;
forking.service) unit 0 "/usr/bin/salt-minion -d" "A=b SALT_CONFIG_DIR=/srv/forking" ;;
supervisor.service) unit 40 "/usr/bin/supervisord -c /srv/second" "" ;;
salt-proxy@sw1.service) unit 0 "/usr/bin/salt-proxy --proxyid=sw1" "" ;;
venv-salt-minion.service) unit 0 /usr/bin/venv-salt-minion "" ;;
old.service) unit 0 /usr/bin/salt-minion ""; echo "EnvironmentFile=$variables (ignore_errors=yes)" ;;
*) echo MainPID=0 ;;
esac`)
	variables := filepath.Join(t.TempDir(), "variables")
	if t.Setenv("variables", variables); os.WriteFile(variables, []byte("SALT_CONFIG_DIR=/srv/old\n"), 0o600) != nil {
		t.Fatal("the file cannot be written")
	}
	for _, test := range []struct {
		what, enclosing string
		minion          Minion
		want            string
	}{
		{"the packaged unit", usualUnit, minionOf(11, 10, usualDir), usualUnit},
		{"no cgroup to be read", "", minionOf(11, 10, "/srv/other"), usualUnit},
		{"a unit of its own", "second.service", minionOf(21, 20, "/srv/second"), "second.service"},
		{"a unit with no main process", "forking.service", minionOf(31, 30, "/srv/forking"), "forking.service"},
		{"by hand, beside the unit", "", minionOf(51, 50, usualDir), ""},
		{"under another daemon", "supervisor.service", minionOf(41, 0, "/srv/second"), ""},
		{"by a job of the packaged minion", usualUnit, minionOf(61, 60, "/srv/other"), ""},
		{"down", "", minionOf(0, 0, usualDir), usualUnit},
		{"a unit whose file names another config", "old.service", minionOf(71, 70, usualDir), ""},
		{"a proxy, down", "", stopped(daemon.Instance{Role: "proxy", ProxyID: "sw1"}), "salt-proxy@sw1.service"},
		{"a proxy with no unit", "", stopped(daemon.Instance{Role: "proxy", ProxyID: "sw2"}), ""},
		{"down, with another main file", "", stopped(daemon.Instance{MainFile: "/srv/minion"}), ""},
		{"SUSE's bundle, down", "", minionOf(0, 0, daemon.BundleDir), "venv-salt-minion.service"},
		{"down, with another config", "", minionOf(0, 0, "/srv/other"), ""},
	} {
		s, err := findUnitIn(t.Context(), test.minion, test.enclosing)
		if test.want != "" {
			test.want = "systemctl restart " + test.want
		}
		wantService(t, test.what, s, err, test.want)
	}
}

func TestEnclosingUnit(t *testing.T) {
	for groups, want := range map[string]string{
		"0::/system.slice/salt-minion.service\n":                                     usualUnit,
		"3:cpu:/system.slice/a.service\n1:name=systemd:/system.slice/b@2.service\n":  "b@2.service",
		"0::/user.slice/user-0.slice/session-4.scope\n":                              "",
		"0::/user.slice/user-0.slice/user@0.service/app.slice/salt-minion.service\n": "",
		"0::/\n": "",
	} {
		if got := enclosingUnit(groups); got != want {
			t.Errorf("%q: %q, want %q", groups, got, want)
		}
	}
}

func TestReadsDir(t *testing.T) {
	for args, want := range map[string]bool{
		"-c /srv/a": true, "-c/srv/a/": true, "--config-dir=/srv/a": true, "-l info --config-dir /srv/a": true,
		"--config /srv/a": true, "-dc /srv/a": true, "-c /srv/salt-minion -c /srv/a": true,
		"": false, "-c": false, "-c /srv/b": false, "-c /srv/a $OPTIONS": false,
	} {
		if got := minionOf(0, 0, "/srv/a").startedBy(strings.Fields("salt-minion "+args), nil); got != want {
			t.Errorf("%q: %v", args, got)
		}
	}
}

func TestRestartRunsTheCommandAndPassesOnItsComplaint(t *testing.T) {
	dir := standIn(t, "systemctl", `[ "$1" = show ] && echo MainPID=7 && exit
echo "$@" > "$0.called"; echo Job failed. >&2; exit 1`)
	s, err := findUnitIn(t.Context(), Minion{PID: 7}, "")
	if err == nil {
		err = s.Restart(t.Context())
	}
	called, _ := os.ReadFile(filepath.Join(dir, "systemctl.called"))
	if string(called) != "restart salt-minion.service\n" || err == nil ||
		!strings.Contains(err.Error(), "Job failed.") {
		t.Errorf("called %q, error %v", called, err)
	}
}

func TestLaunchd(t *testing.T) {
	standIn(t, "launchctl", `printf 'PID\tStatus\tLabel\n7\t0\tsite.minion\n-\t0\tcom.saltstack.salt.minion\n'`)
	for minion, want := range map[Minion]string{
		minionOf(8, 7, "/srv/a"): "launchctl kickstart -k system/site.minion",
		minionOf(0, 0, usualDir): "launchctl kickstart -k system/" + usualLabel,
		minionOf(9, 0, usualDir): "", minionOf(0, 0, "/srv/a"): "",
	} {
		s, err := Find(t.Context(), minion)
		wantService(t, minion.ConfigDir, s, err, want)
	}
}

func TestInitScript(t *testing.T) {
	path := filepath.Join(standIn(t, "service", ""), "salt-minion")
	_ = os.WriteFile(path, nil, 0o755)
	child, _ := os.StartProcess("/bin/sh", []string{"sh", "-c", ":"}, &os.ProcAttr{})
	defer func() { _, _ = child.Wait() }()
	for minion, want := range map[Minion]string{
		minionOf(0, 0, usualDir): "service salt-minion restart", minionOf(0, 0, "/srv/a"): "",
		minionOf(child.Pid, 0, usualDir): "",
	} {
		s, err := findScriptIn(t.Context(), minion, []script{{"OpenRC", "rc-service", path}, {"init", "service", path}})
		wantService(t, minion.ConfigDir, s, err, want)
	}
}

func TestNoManager(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	if _, err := Find(t.Context(), Minion{ConfigDir: usualDir}); !errors.Is(err, ErrNoManager) {
		t.Errorf("error %v", err)
	}
}
