//go:build linux

package serve

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"saltlink/e2e/lab"
)

// applyState has a real master apply the state to a real minion, which installs a real deb. Only systemd is a stand-in.
func applyState(t *testing.T, l *lab.Lab, master *lab.Master, minion *lab.Minion, roots string) {
	lab.NeedProgram(t, "dpkg-deb", "dpkg")
	must(t, os.CopyFS(roots, os.DirFS("../../packaging/salt")))
	buildPackage(t, l, filepath.Join(roots, "saltlink/saltlink.deb"))
	isolate(t, minion)

	apply := func(flags string) (changed []string) {
		t.Helper()
		answer, err := master.Call(minion, lab.Patience, "state.apply", "saltlink",
			`pillar={"saltlink": {"source": "salt://saltlink/saltlink.deb", "fleet_size": 50, "flags": `+flags+`}}`)
		var states map[string]struct {
			ID      string `json:"__id__"`
			Result  bool
			Changes map[string]json.RawMessage
		}
		if err != nil || json.Unmarshal([]byte(answer), &states) != nil || len(states) != 3 {
			t.Fatalf("state.apply: %v %s", err, answer)
		}
		for _, state := range states {
			if !state.Result {
				t.Fatalf("%s failed: %s", state.ID, answer)
			}
			if len(state.Changes) > 0 {
				changed = append(changed, state.ID)
			}
		}
		slices.Sort(changed)
		return changed
	}
	for _, run := range []struct{ flags, changed, serves string }{
		{`["--listen", 9846]`, "saltlink-flags saltlink-package saltlink-service",
			`saltlink_attached{minion="web02"} 1`},
		{`" --listen  9846"`, "", `saltlink_attached{minion="web02"} 1`},
		{`"--listen 9846 --guard --dry-run"`, "saltlink-flags saltlink-service",
			`saltlink_guard_actions_left{minion="web02"} 6`},
	} {
		if changed := strings.Join(apply(run.flags), " "); changed != run.changed {
			t.Errorf("with the flags %s, changed %q, want %q", run.flags, changed, run.changed)
		}
		lab.Eventually(t, "the service serves "+run.serves, func() bool {
			return strings.Contains(scrape(l, minion.Host, "http://127.0.0.1:9846/metrics"), run.serves)
		})
	}
	if flags, _ := master.Call(minion, lab.Patience, "file.read", "/etc/default/saltlink"); !strings.Contains(flags,
		"--fleet-size 50 --listen") {
		t.Errorf("the service has the flags %s", flags)
	}
	if answer, err := master.Call(minion, lab.Patience, "cmd.retcode", "systemctl stop saltlink"); answer != "0" {
		t.Errorf("the service did not stop: %s %v", answer, err)
	}
}

func buildPackage(t *testing.T, l *lab.Lab, path string) {
	t.Helper()
	tree := filepath.Join(l.Dir, "deb")
	l.MasterHost.Run("install", "-D", l.Binary(), filepath.Join(tree, "usr/bin/saltlink"))
	l.MasterHost.Run("install", "-D", "-m", "644", unitFile,
		filepath.Join(tree, "usr/lib/systemd/system/saltlink.service"))
	must(t, os.Mkdir(filepath.Join(tree, "DEBIAN"), 0o755))
	must(t, os.WriteFile(filepath.Join(tree, "DEBIAN/control"),
		[]byte("Package: saltlink\nVersion: 1\nArchitecture: all\nDescription: test\n"), 0o644))
	l.MasterHost.Run("dpkg-deb", "-Znone", "--build", tree, path)
}

// isolate gives the minion private layers over the directories that the state changes. They end with its mount
// namespace.
func isolate(t *testing.T, minion *lab.Minion) {
	t.Helper()
	namespace := fmt.Sprintf("/proc/%d/ns/mnt", minion.Pid())
	theirs, err := os.Readlink(namespace)
	must(t, err)
	if ours, err := os.Readlink("/proc/self/ns/mnt"); err != nil || ours == theirs {
		t.Fatalf("the minion has no mount namespace of its own: %v", err)
	}
	standIn, err := filepath.Abs("testdata/systemctl")
	must(t, err)
	const script = `set -e
		mount -t tmpfs none /run
		mkdir -p /run/systemd/system
		for dir in /usr /var /etc/default; do
			mkdir -p /run/upper$dir /run/work$dir
			mount -t overlay -o lowerdir=$dir,upperdir=/run/upper$dir,workdir=/run/work$dir none $dir
		done
		install "$1" /usr/bin/systemctl`
	if output, err := exec.Command("nsenter", "--mount="+namespace, "sh", "-c", script, "sh",
		standIn).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
}
