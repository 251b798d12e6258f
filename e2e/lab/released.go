//go:build linux

package lab

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

// ReleasedVersion is the version that the released build reports.
const ReleasedVersion = "0.0.0+released"

// Released returns the path of saltlink as built from the commit that scripts/released names. It is built only once.
func Released(t T) string {
	t.Helper()
	source := releasedSource(t)
	lock, err := os.Open(source)
	if err != nil {
		t.Fatalf("lab: %v", err)
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		t.Fatalf("lab: locking %s: %v", source, err)
	}
	path := filepath.Join(source, "bin", "saltlink")
	if _, err := os.Stat(path); err == nil {
		return path
	}
	// The rename keeps a build that is cut short from counting as done.
	build := exec.Command("go", "build", "-C", source, "-buildvcs=false", "-o", path+".new",
		"-ldflags", "-X saltlink/cmd/cli.Version="+ReleasedVersion, "./cmd/saltlink")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("lab: building the release: %v\n%s", err, output)
	}
	if err := os.Rename(path+".new", path); err != nil {
		t.Fatalf("lab: %v", err)
	}
	return path
}

func releasedSource(t T) string {
	t.Helper()
	const noCommit = 3
	module, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		t.Fatalf("lab: go env: %v", err)
	}
	source, err := exec.Command(filepath.Join(filepath.Dir(string(module)), "scripts", "released")).Output()
	if failed, exited := errors.AsType[*exec.ExitError](err); exited && failed.ExitCode() == noCommit {
		Lacks(t, strings.TrimPrefix(strings.TrimSpace(string(failed.Stderr)), "needs "))
	} else if exited {
		t.Fatalf("lab: scripts/released: %v\n%s", err, failed.Stderr)
	} else if err != nil {
		t.Fatalf("lab: %v", err)
	}
	return strings.TrimSpace(string(source))
}
