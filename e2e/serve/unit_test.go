//go:build linux

package serve

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"saltlink/e2e/lab"
)

const unitFile = "../../packaging/systemd/saltlink.service"

func unitSetting(t testing.TB, name string) string {
	t.Helper()
	text, err := os.ReadFile(unitFile)
	must(t, err)
	_, rest, found := strings.Cut(string(text), "\n"+name+"=")
	if !found {
		t.Fatalf("the unit has no %s", name)
	}
	value, _, _ := strings.Cut(rest, "\n")
	return value
}

// confined prepares serve with those of the unit's restrictions that need no systemd:
// its capabilities, no new privileges, and nothing writable but the state directory.
func confined(t testing.TB, minion *lab.Minion, flags ...string) *exec.Cmd {
	t.Helper()
	must(t, os.MkdirAll(minion.StateDir, 0o700))
	capabilities := "-all"
	for capability := range strings.FieldsSeq(unitSetting(t, "CapabilityBoundingSet")) {
		capabilities += ",+" + strings.ToLower(strings.TrimPrefix(capability, "CAP_"))
	}
	const script = `set -e; mount --bind "$1" "$1"; mount --rbind "$2" "$2"
		mount -o remount,bind,ro "$2"; mount -o remount,bind,ro /; shift 2; exec "$@"`
	cmd := minion.Command(append([]string{"serve"}, flags...)...)
	const program = 4 // after ip netns exec NAME
	cmd.Args = slices.Insert(cmd.Args, program, "unshare", "--mount", "sh", "-c", script, "sh", minion.StateDir,
		filepath.Dir(minion.Root),
		"setpriv", "--no-new-privs", "--inh-caps=-all", "--bounding-set="+capabilities)
	return cmd
}

func TestSystemdAcceptsTheUnit(t *testing.T) {
	if testing.Short() {
		t.Skip("-short leaves out the tests that need more than Go")
	}
	lab.NeedProgram(t, "systemd-analyze", "systemd")
	binary, err := lab.Build()
	must(t, err)
	text, err := os.ReadFile(unitFile)
	must(t, err)
	unit := filepath.Join(t.TempDir(), "saltlink.service")
	must(t, os.WriteFile(unit, []byte(strings.Replace(string(text), "/usr/bin/saltlink", binary, 1)), 0o644))

	// An unknown key or value is only a warning, so any word about this unit counts.
	if output, err := exec.Command("systemd-analyze", "verify", "--man=no", unit).CombinedOutput(); err != nil ||
		strings.Contains(string(output), "saltlink") {
		t.Errorf("systemd-analyze verify: %v\n%s", err, output)
	}
	if output, err := exec.Command("systemd-analyze", "security", "--offline=true", "--threshold=35",
		unit).CombinedOutput(); err != nil {
		t.Errorf("the unit's exposure is above 3.5: %v\n%s", err, output)
	}
}
