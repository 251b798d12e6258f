package main

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

// The test binary has every init of the program, and its first argument makes it run main.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "--version" {
		main()
	}
	os.Exit(m.Run())
}

func TestOneMarkOfAChildLeavesACommandAlone(t *testing.T) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	for name, variable := range map[string]string{
		"saltlink-watchdog":    "SALTLINK_WATCHDOG=1",
		"saltlink-keeper":      "SALTLINK_KEEPER={}",
		"saltlink-demo-minion": "SALTLINK_DEMO_ROLE=minion",
	} {
		for mark, cmd := range map[string]*exec.Cmd{
			variable: {Path: self, Args: []string{self, "--version"}, Env: append(os.Environ(), variable)},
			name:     {Path: self, Args: []string{name, "--version"}},
		} {
			if output, err := cmd.CombinedOutput(); err != nil ||
				!strings.HasPrefix(string(output), "saltlink version") {
				t.Errorf("with %s: %v, and the output %q", mark, err, output)
			}
		}
	}
}
