//go:build linux

package hard

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"saltlink/e2e/lab"
)

// plant makes a link as another user would.
func plant(t *testing.T, target, path string) {
	must(t, os.RemoveAll(path))
	must(t, os.Symlink(target, path))
	must(t, os.Lchown(path, nobody, nobody))
}

func TestPlantedLinksAreNotFollowed(t *testing.T) {
	isolated(t, func() {
		r := onStandIns(t, calm)
		victim := t.TempDir()
		empty := filepath.Join(victim, "empty")
		must(t, os.WriteFile(empty, nil, 0o600))
		before := saltFiles(victim)
		wantUntouched := func(what string) {
			t.Helper()
			if entries, _ := os.ReadDir(victim); len(entries) != 1 || !maps.Equal(saltFiles(victim), before) {
				t.Fatalf("it wrote through a connection at %s: %v", what, entries)
			}
		}

		r.want(r.act("failover", "--yes"), 0)
		stores, _ := os.ReadDir(r.stateDir)
		store := "state/" + stores[0].Name()
		for _, c := range [][2]string{
			{"", victim}, {"state", victim}, {store, empty}, {store, filepath.Join(victim, "new")},
			{store + "-journal", empty}, {store + "-journal", filepath.Join(victim, "new")},
		} {
			top := filepath.Join(t.TempDir(), "top")
			r.stateDir = filepath.Join(top, "state")
			must(t, os.MkdirAll(r.stateDir, 0o700))
			plant(t, c[1], filepath.Join(top, c[0]))
			r.want(r.act("failover", "--yes"), 0)
			wantUntouched(c[0])
		}

		report := filepath.Join(t.TempDir(), "report.tar.gz")
		plant(t, empty, report)
		r.run("report", "-o", report)
		wantUntouched(report)

		plant(t, empty, r.minion.WinStatus+".saltlink-backup")
		r.want(r.run("fix", "alive-check-wrong-end", "--yes"), 1, "link")
		plant(t, empty, filepath.Join(r.configDir, "minion.d/zz-saltlink.conf"))
		r.want(r.run("fix", "log-hides-failovers", "--yes"), 1, "link")
		plant(t, victim, filepath.Join(r.configDir, "minion.d"))
		r.want(r.run("fix", "log-hides-failovers", "--yes"), 1, "link")
		wantUntouched("a fix's path")
	})
}

func TestNothingOfAnImpostorIsExecuted(t *testing.T) {
	isolated(t, func() {
		home, tripped := t.TempDir(), filepath.Join(t.TempDir(), "tripped")
		r := &rig{T: t, configDir: home, stateDir: filepath.Join(t.TempDir(), "state")}
		r.write("etc/minion", "id: impostor\nmaster: [127.0.0.11, 127.0.0.12]\nmaster_type: failover\nlog_file: "+
			"file:///dev/log\nroot_dir: "+home+"\n")
		for _, name := range strings.Fields("python3 salt-minion salt-call salt systemctl journalctl service") {
			r.write("bin/"+name, "#!/bin/sh\necho \"$0\" >>"+tripped+"\n")
		}
		for _, name := range []string{"__init__.py", "version.py", "modules/win_status.py"} {
			r.write("lib/python3.11/site-packages/salt/"+name, "open('"+tripped+"', 'a').write(__file__)\n")
		}
		shell(t, `chmod -R 755 "$1"; chown -R 65534 "$1"`, home)

		// With -s the shell reads its input, and leaves the rest of the line alone.
		impostor := &exec.Cmd{
			Path: "/bin/sh", Args: []string{home + "/bin/python3", "-s", home + "/bin/salt-minion", "-c", home + "/etc",
				"--disable-keepalive"},
			Env:         []string{"PATH=" + home + "/bin"},
			SysProcAttr: &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}},
		}
		input, err := impostor.StdinPipe()
		must(t, err)
		must(t, impostor.Start())
		defer func() { _, _ = input.Close(), impostor.Wait() }()

		discovering := func(args ...string) lab.Result {
			cmd := exec.Command(binary(t), append([]string{"--state-dir", r.stateDir}, args...)...)
			cmd.Dir = t.TempDir()
			return r.finish(cmd)
		}
		r.want(discovering("check", "--deep"), 2, "impostor")
		r.want(discovering("restart", "--yes", "--accept", "restart"), 1)
		for _, line := range []string{"config", "history", "report", "failover --yes",
			"fix log-hides-failovers --yes --accept restart", "fix alive-check-wrong-end --yes"} {
			discovering(strings.Fields(line)...)
		}
		if ran, err := os.ReadFile(tripped); err == nil {
			t.Errorf("saltlink ran %s", ran)
		}
	})
}
