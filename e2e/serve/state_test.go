//go:build linux

package serve

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"saltlink/e2e/lab"
)

// applyState has a real master apply the state to a real minion, which installs a real deb.
// systemd then runs the shipped unit.
func applyState(t *testing.T, l *lab.Lab, master *lab.Master, minion *lab.Minion, roots string) {
	lab.NeedProgram(t, "dpkg-deb", "dpkg")
	must(t, os.CopyFS(roots, os.DirFS("../../packaging/salt")))
	buildPackage(t, l, filepath.Join(roots, "saltlink/saltlink.deb"))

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
	wantFullSight(t, l, minion)
	wantHooks(t, minion, filepath.Join(roots, "saltlink/saltlink.deb"))
}

var provenStep = regexp.MustCompile(`saltlink_path_step\{.*state="ok".*\} 1`)

// wantFullSight shows that the unit's hardening leaves the service all that it needs to prove the job path.
func wantFullSight(t *testing.T, l *lab.Lab, minion *lab.Minion) {
	lab.Eventually(t, "the service proves each step", func() bool {
		metrics := scrape(l, minion.Host, "http://127.0.0.1:9846/metrics")
		return len(provenStep.FindAllString(metrics, -1)) == 5
	})
	pid := strings.TrimSpace(minion.Host.Run("systemctl", "show", "--value", "--property=MainPID", "saltlink"))
	if status := minion.Host.Run("cat", "/proc/"+pid+"/status"); !strings.Contains(status, "Seccomp:\t2") {
		t.Errorf("the service runs with no filter of system calls:\n%s", status)
	}
}

// wantHooks upgrades the package, which restarts the service, and removes it, which stops it.
func wantHooks(t *testing.T, minion *lab.Minion, deb string) {
	pid := func() string {
		return strings.TrimSpace(minion.Host.Run("systemctl", "show", "--value", "--property=MainPID", "saltlink"))
	}
	before, copied := pid(), filepath.Join(minion.Root, "saltlink.deb")
	must(t, exec.Command("cp", deb, copied).Run())
	if minion.Host.Run("dpkg", "--install", copied); pid() == before || pid() == "0" {
		t.Errorf("an upgrade took the service from pid %s to %s", before, pid())
	}
	if minion.Host.Run("dpkg", "--remove", "saltlink"); pid() != "0" {
		t.Error("the service outlives its package")
	}
	if minion.Host.Run("dpkg", "--install", copied); pid() != "0" {
		t.Error("the package starts its service")
	}
}

func buildPackage(t *testing.T, l *lab.Lab, path string) {
	t.Helper()
	tree := filepath.Join(l.Dir, "deb")
	l.MasterHost.Run("install", "-D", l.Binary(), filepath.Join(tree, "usr/bin/saltlink"))
	l.MasterHost.Run("install", "-D", "-m", "644", unitFile,
		filepath.Join(tree, "usr/lib/systemd/system/saltlink.service"))
	for hook, name := range map[string]string{"postinstall": "postinst", "preremove": "prerm"} {
		l.MasterHost.Run("install", "-D", "../../packaging/hooks/"+hook, filepath.Join(tree, "DEBIAN", name))
	}
	must(t, os.WriteFile(filepath.Join(tree, "DEBIAN/control"),
		[]byte("Package: saltlink\nVersion: 1\nArchitecture: all\nDescription: test\n"), 0o644))
	l.MasterHost.Run("dpkg-deb", "-Znone", "--build", tree, path)
}
