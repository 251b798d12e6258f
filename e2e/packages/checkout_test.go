//go:build linux

// Package packages installs saltlink as a user would, from a clone and from the deb, and runs it on a real minion.
package packages

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"saltlink/e2e/lab"
)

// command keeps the variables and flags of an outer make, and the user's git config, from what it starts.
func command(dir, name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "MAKEFLAGS=", "MAKELEVEL=", "GIT_CONFIG_GLOBAL="+os.DevNull,
		"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.com", "GIT_COMMITTER_NAME=test",
		"GIT_COMMITTER_EMAIL=test@example.com")
	return cmd
}

func run(t *testing.T, dir, name string, args ...string) string {
	t.Helper()
	output, err := command(dir, name, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s %s: %v\n%s", name, strings.Join(args, " "), err, output)
	}
	return string(output)
}

func want(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("want %q in:\n%s", word, text)
		}
	}
}

func write(t *testing.T, path, content string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o755); err != nil {
		t.Fatal(err)
	}
}

// files lists what is under dir, but not its directories.
func files(t *testing.T, dir string) string {
	t.Helper()
	return run(t, dir, "find", ".", "!", "-type", "d", "-printf", `%m /%P\n`)
}

// freshClone commits the working tree, as it is now, to a repository of its own, tags it v1.2.3, and clones that by
// URL.
func freshClone(t *testing.T) string {
	t.Helper()
	lab.NeedProgram(t, "git", "git")
	origin, clone := t.TempDir(), filepath.Join(t.TempDir(), "with space")
	run(t, origin, "git", "init", "--bare")
	for _, args := range [][]string{{"add", "--all"}, {"commit", "--message", "All"}, {"tag", "v1.2.3"}} {
		run(t, "../..", "git", append([]string{"--git-dir", origin, "--work-tree", "."}, args...)...)
	}
	run(t, origin, "git", "clone", "file://"+origin, clone)
	return clone
}

func TestVersionsFollowGitAndSortInOrder(t *testing.T) {
	lab.NeedRoot(t)
	lab.NeedProgram(t, "git", "git")
	lab.NeedProgram(t, "dpkg", "dpkg")
	dir, previous := t.TempDir(), "0"
	run(t, ".", "install", "-D", "../../scripts/version", filepath.Join(dir, "scripts/version"))
	want(t, run(t, dir, "scripts/version"), "0.0.0+unknown")
	const commit = "git commit --allow-empty -am Next"
	for _, step := range []struct{ script, version string }{
		{"git init && git add . && " + commit, "0.0.0+1.g"},
		{"git tag v1.3.0-rc1", "1.3.0~rc1\n"},
		{commit, "1.3.0~rc1+1.g"},
		{"git tag v1.3.0", "1.3.0\n"},
		{"echo >>scripts/version", ".dirty\n"},
		{commit + " && git tag nightly", "1.3.0+1.g"},
	} {
		run(t, dir, "sh", "-c", step.script)
		version := run(t, dir, "scripts/version")
		want(t, version, step.version)
		run(t, dir, "dpkg", "--compare-versions", previous, "lt", strings.TrimSpace(version))
		previous = strings.TrimSpace(version)
	}
}

func TestHooksNeverStartTheServiceAndStopItOnlyOnRemoval(t *testing.T) {
	lab.NeedRoot(t)
	bin := t.TempDir()
	write(t, filepath.Join(bin, "systemctl"), "#!/bin/sh\necho \"$@\"\nexit 1\n")
	const booted, stopped = "mkdir -p /run/systemd/system && ", "disable --now saltlink.service\n"
	for script, calls := range map[string]string{
		booted + "./postinstall configure":                "daemon-reload\ntry-restart saltlink.service\n",
		booted + "./preremove remove":                     stopped,
		booted + "./preremove 0":                          stopped,
		booted + "./preremove upgrade && ./preremove 1":   "",
		booted + "DPKG_ROOT=/image ./preremove remove":    "",
		"./postinstall configure && ./preremove remove 0": "",
	} {
		got := run(t, "../../packaging/hooks", "env", "PATH="+bin+":"+os.Getenv("PATH"), "unshare", "--mount", "sh",
			"-c", "mount -t tmpfs none /run && "+script)
		if got != calls {
			t.Errorf("%s called systemctl with %q, want %q", script, got, calls)
		}
	}
}
