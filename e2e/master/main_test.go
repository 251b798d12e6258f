//go:build linux

// Package master tests the view from a master, drop, drain and --via-salt against real Salt.
package master

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"saltlink/e2e/lab"
)

func TestMain(m *testing.M) { lab.Main(m) }

// site is a lab, seen from its masters' host.
type site struct{ *lab.Lab }

// command prepares saltlink on a master, where it finds salt on the PATH.
func (s site) command(master *lab.Master, args ...string) *exec.Cmd {
	cmd := s.MasterHost.Command(s.Binary(),
		append([]string{"-c", master.ConfigDir, "--state-dir", filepath.Join(s.Dir, "state")}, args...)...)
	cmd.Dir, cmd.Env = s.Dir, []string{"PATH=" + filepath.Dir(s.Program("salt")) + ":" + os.Getenv("PATH"),
		"LANG=C.UTF-8"}
	return cmd
}

// run wants the exit code, and the words in either output.
func (s site) run(t *testing.T, master *lab.Master, code int, args []string, words ...string) lab.Result {
	t.Helper()
	result := s.Finish(s.command(master, args...))
	t.Logf("%v: exit %d after %v", args, result.Code, result.Took)
	if result.Code != code {
		t.Fatalf("want exit %d: %v", code, result)
	}
	for _, word := range words {
		if !strings.Contains(result.Stdout+result.Stderr, word) {
			t.Errorf("want %q: %v", word, result)
		}
	}
	return result
}

// sockets asks ss, and not the product, what the master holds.
func (s site) sockets(master *lab.Master, filter string) string {
	return strings.TrimSpace(s.MasterHost.Run("ss", "-Htn", "state", "connected", "exclude", "time-wait",
		"src "+master.Address+" and "+filter))
}

func decode[T any](t *testing.T, result lab.Result) (document T) {
	t.Helper()
	if err := json.Unmarshal([]byte(result.Stdout), &document); err != nil {
		t.Fatalf("%v: %v", err, result)
	}
	return document
}

type results struct {
	Results []struct{ ID, Outcome, From, To, Message string }
}

type checked struct {
	Minions []struct {
		ID, Status, Summary string
		AttachedTo          []string `json:"attached_to"`
		ConfigDir           string   `json:"config_dir"`
	}
}
