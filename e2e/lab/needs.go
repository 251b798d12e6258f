//go:build linux

package lab

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// The releases that `make test` installs. `make test-matrix` adds the others.
const (
	// Ancient is the oldest release that saltlink supports. Oldest is that on which most scenarios run.
	Ancient = "3002.2"
	Oldest  = "3006.9"
	Newest  = "3008.6"
)

// Matrix reports whether this is `make test-matrix`. Tests use it to choose their cases, so the rest is no skip.
func Matrix() bool {
	return os.Getenv("SALTLINK_MATRIX") != ""
}

// Pick returns quick under `make test`, and full under `make test-matrix`.
func Pick[V any](quick, full V) V {
	if Matrix() {
		return full
	}
	return quick
}

// Lacks skips the test for want of something. Under CI, where everything must be there, it fails the test.
func Lacks(t T, what string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("needs %s, and under CI nothing may be skipped", what)
	}
	t.Skipf("needs %s", what)
}

// NeedRoot skips the test under -short, and without the rights to make namespaces.
func NeedRoot(t T) {
	t.Helper()
	if testing.Testing() && testing.Short() {
		t.Skipf("-short leaves out the tests that need more than Go")
	}
	if os.Geteuid() != 0 {
		Lacks(t, "root, to make network namespaces")
	}
	if exec.Command("unshare", "--net", "--mount", "true").Run() != nil {
		Lacks(t, "the right to make network and mount namespaces (CAP_SYS_ADMIN)")
	}
}

// NeedProgram skips the test unless the program, which the named Debian package has, is on the PATH.
func NeedProgram(t T, program, debianPackage string) {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil {
		Lacks(t, program+" (Debian package "+debianPackage+")")
	}
}

// Venv returns the virtual environment that scripts/install-salt made for a release. Tests must not change it.
func Venv(t T, release string) string {
	t.Helper()
	venv := filepath.Join(CacheDir(), "salt-"+release)
	if _, err := os.Stat(filepath.Join(venv, ".complete")); err != nil {
		Lacks(t, "Salt "+release+" (run scripts/install-salt "+release+")")
	}
	return venv
}

// CacheDir is where the tests keep what outlives a run.
func CacheDir() string {
	if dir := os.Getenv("SALTLINK_TEST_CACHE"); dir != "" {
		return dir
	}
	base, err := os.UserCacheDir()
	if err != nil {
		base = os.TempDir()
	}
	return filepath.Join(base, "saltlink-test")
}

func needTools(t T) {
	t.Helper()
	NeedRoot(t)
	NeedProgram(t, "ip", "iproute2")
	NeedProgram(t, "nft", "nftables")
}
