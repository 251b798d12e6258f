//go:build linux

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"saltlink/e2e/lab"
)

// fromHost runs saltlink outside the minion's container, where its masters' names lead nowhere.
func fromHost(l *lab.Lab, name string) func(...string) lab.Result {
	return func(args ...string) lab.Result {
		return l.Finish(l.Outside().Command(l.Binary(), append(args, "-c", name)...))
	}
}

// A layout is a minion with the default directories and no -c, in a container of its own.
type layout struct {
	name string
	// script prepares the container. It has the lab's Salt in $VENV, and the minion's config in $CONFIG.
	script, line, dir string
	options           lab.Options
}

const (
	inEtc  = `mkdir /etc/salt; mount --bind "$CONFIG" /etc/salt; `
	onPath = `ln -s "$VENV/bin/salt-minion" /usr/bin/salt-minion; `
	// The cache may lie where only root can go.
	openWay = `for dir in "$VENV" "$(readlink -f "$VENV/bin/python3")"; do
		while dir=$(dirname "$dir"); [ "$dir" != / ]; do chmod o+x "$dir" 2>/dev/null || :; done; done; `
)

var layouts = []layout{
	{name: "default", script: inEtc + onPath, line: "/usr/bin/salt-minion", dir: "/etc/salt"},
	{name: "onedir", line: "/usr/bin/salt-minion", dir: "/etc/salt", script: inEtc + `mkdir -p /opt/saltstack/salt
		mount --bind "$VENV/../salt-onedir" /opt/saltstack/salt; ln -s /opt/saltstack/salt/salt-minion /usr/bin`},
	{name: "a user of its own", line: "/usr/bin/salt-minion", dir: "/etc/salt", options: lab.Options{"user": "salt"},
		script: inEtc + onPath + openWay + `useradd --system --create-home salt; mkdir -p /var/log/salt
		touch /var/log/salt/minion; chown -R salt /etc/salt /var/log/salt`},
	{name: "SALT_MINION_CONFIG and --log-file", dir: "/etc/salt",
		script: inEtc + onPath + "mv /etc/salt/minion /srv/web.conf",
		line:   "/usr/bin/env SALT_MINION_CONFIG=/srv/web.conf /usr/bin/salt-minion --log-file /srv/web.log"},
	{name: "moved by _syspaths.py, as in SUSE's bundle", dir: "/etc/venv-salt-minion",
		line: "/usr/lib/venv-salt-minion/bin/python.original /usr/bin/venv-salt-minion",
		script: `name=venv-salt-minion; mkdir /etc/$name; mount --bind "$CONFIG" /etc/$name
			cp -a "$VENV" /usr/lib/$name
		cp -P /usr/lib/$name/bin/python3 /usr/lib/$name/bin/python.original; cp "$VENV/bin/salt-minion" /usr/bin/$name
		printf "CONFIG_DIR = '/etc/$name'\nSOCK_DIR = '/run/$name'\nCACHE_DIR = '/var/cache/$name'\n" \
			>"$(echo /usr/lib/$name/lib/python3*/site-packages/salt)/_syspaths.py"`},
}

func TestPackagedLayoutsInAContainer(t *testing.T) {
	t.Parallel()
	for _, c := range lab.Pick(layouts[:1], layouts) {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			if c.name == "onedir" {
				lab.Venv(t, c.name)
			}
			options := lab.Options{"root_dir": nil, "user": c.options["user"], "log_level_logfile": "info"}
			l := startWith(t, lab.Spec{},
				lab.MinionSpec{Service: true, FirstRun: true, Stopped: true, Options: options})
			minion := l.Minion
			minion.Host.Run("env", "VENV="+lab.Venv(t, lab.Newest), "CONFIG="+minion.ConfigDir, "sh", "-ec", c.script)
			minion.Line, minion.PIDFile = strings.Fields(c.line), minion.Host.Path("/run/salt-minion.pid")
			minion.Start()
			minion.WaitAttached()

			inside := minion.Saltlink("check")
			if wantWords(t, inside.Stdout, "OK", lab.Newest, c.dir); strings.Contains(inside.Stdout, "sudo") {
				t.Errorf("root is told to use sudo: %v", inside)
			}
			if past := minion.Saltlink("history"); !strings.Contains(past.Stdout, "connected") {
				t.Errorf("the log is not read: %v", past)
			}
			// Only the container's own host looks into it unasked.
			beside := l.Outside().Command(l.Binary(), "check", "--json", "--state-dir", t.TempDir())
			onlyVerdict(t, l.Finish(beside)).wantFinding(t, "no-minion")
			name := minion.Host.Path(c.dir)
			wantWords(t, fromHost(l, name)("check").Stdout, "keepalive-default -c "+minion.Host.Path("/"))
			wantUsable(t, l, minion, fromHost(l, name))
			if lab.Matrix() {
				act(t, minion, "restart", "--yes", "--accept", "restart").want(t, "succeeded")
				minion.WaitAttached()
			}
		})
	}
}

// launcher starts Salt's own main function after a line of Python that makes Linux act as another system does.
func launcher(t *testing.T, l *lab.Lab, name, first string, args ...string) []string {
	path := filepath.Join(l.Minion.Root, name)
	script := "import multiprocessing, setproctitle, salt.scripts\nif __name__ == '__main__':\n    " + first +
		"\n    salt.scripts.salt_minion()\n"
	if err := os.WriteFile(path, []byte(script), 0o600); err != nil {
		t.Fatal(err)
	}
	return append([]string{l.Python(), path, "-c", l.Minion.ConfigDir}, args...)
}

func TestOtherWaysToRunAMinion(t *testing.T) {
	lab.OnSetup(t, lab.OldZeroMQ, func(t *testing.T, spec lab.Spec) {
		l := lab.Start(t, spec)
		minion, m1, m2 := l.Minion, l.Masters[0], l.Masters[1]
		restart := []string{"restart", "--yes", "--accept", "restart", "-c", minion.ConfigDir}
		l.Step(t, "by hand", func(t *testing.T) {
			wantWords(t, wantRefusal(t, minion, m1, restart...).Message, "service")
		})
		l.Step(t, "in another network namespace", func(t *testing.T) {
			outside := l.Outside().Command(l.Binary(), "check", "--json", "-c", minion.ConfigDir,
				"--state-dir", minion.StateDir)
			onlyVerdict(t, l.Finish(outside)).wantHealthy(t, m1)
		})
		l.Step(t, "seen by a root that may not trace it", func(t *testing.T) {
			run := l.Finish(minion.Host.Command("setpriv", "--bounding-set=-sys_ptrace", "--inh-caps=-all", l.Binary(),
				"check", "--json", "-c", minion.ConfigDir, "--state-dir", minion.StateDir))
			onlyVerdict(t, run).wantFinding(t, "needs-privilege").wantWords(t, "SYS_PTRACE")
			if strings.Contains(run.Stdout, "sudo") {
				t.Errorf("root is told to use sudo: %v", run)
			}
		})
		l.Step(t, "upgraded on disk", func(t *testing.T) { wantUpgradeNoticed(t, l, false) })
		if !lab.Matrix() {
			return
		}
		l.Step(t, "upgraded by a copy that keeps the times", func(t *testing.T) { wantUpgradeNoticed(t, l, true) })
		for _, c := range []struct{ name, script, first, flag string }{
			{"as on macOS", "salt-minion", "multiprocessing.set_start_method('spawn')", ""},
			{"as on FreeBSD", "salt-minion", "setproctitle.setproctitle('python3.11:')", ""},
			{"as on NixOS", ".salt-minion-wrapped", "pass", ""},
			{"by an unknown program", "agent", "setproctitle.setproctitle('agent')", "--disable-keepalive"},
		} {
			l.Step(t, c.name, func(t *testing.T) {
				minion.Reset(lab.MinionSpec{Stopped: true})
				minion.Line = launcher(t, l, c.script, c.first, strings.Fields(c.flag)...)
				minion.Start()
				minion.WaitAttached()
				if c.script == "agent" {
					deepCheck(t, minion).wantStatus(t, "unknown").wantNo(t, "minion-down")
					wantRefusal(t, minion, m1, restart...)
					return
				}
				deepCheck(t, minion).wantHealthy(t, m1)
				act(t, minion, "failover", "--yes", "-c", minion.ConfigDir).want(t, "succeeded")
				m2.WaitPing(minion)
			})
		}
		l.Step(t, "masterless", func(t *testing.T) {
			minion.Reset(lab.MinionSpec{Mode: lab.Single, Stopped: true,
				Options: lab.Options{"file_client": "local", "master": nil}})
			deepCheck(t, minion).wantStatus(t, "ok").wantFinding(t, "masterless")
			minion.Start()
			lab.Eventually(t, "it dials loopback", func() bool {
				return strings.Contains(check(t, minion, "-c", minion.ConfigDir).run.Stdout, `"answers": true`)
			})
			deepCheck(t, minion).wantStatus(t, "ok").wantNo(t, "dns-failure")
		})
	})
}
