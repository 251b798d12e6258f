//go:build unix

package fix

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"saltlink/backend/link"
)

const nobody = 65534

func needRoot(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("needs root, to give files to another user")
	}
}

func TestAWriteThatFailsHalfwayLeavesNothing(t *testing.T) {
	// The limit holds for the whole process, and would also cut short the files of `go test`.
	if os.Getenv("SALTLINK_TEST_ALONE") == "" {
		alone := exec.Command(os.Args[0], "-test.run", t.Name())
		alone.Env = append(os.Environ(), "SALTLINK_TEST_ALONE=1")
		if output, err := alone.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		return
	}
	target := minion(t, failover)
	target.StatusModule = filepath.Join(target.ConfigDir, "win_status.py")
	write(t, target.StatusModule, faultyModule)
	before := tree(target.ConfigDir)
	for _, code := range []link.Code{link.CodeWrongEnd, link.CodeExitsOnMasterLoss} {
		edit := prepare(t, target, code, false)
		// A limit on the size of files cuts a write short as a full disk does.
		var limit syscall.Rlimit
		_ = syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit)
		_ = syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 20, Max: limit.Max})
		err := edit.Apply()
		_ = syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit)
		if err == nil {
			t.Errorf("%s: no error", code)
		}
		wantTree(t, target.ConfigDir, before)
	}
}

func TestOwnersAreKeptAndTheMinionCanRead(t *testing.T) {
	needRoot(t)
	defer syscall.Umask(syscall.Umask(0o077))
	target := minion(t, failover)
	target.StatusModule = filepath.Join(target.ConfigDir, "win_status.py")
	write(t, target.StatusModule, faultyModule)
	_ = os.Chown(target.ConfigDir, nobody, nobody)
	_ = os.Chown(target.StatusModule, nobody, nobody)
	apply(t, target, link.CodeWrongEnd, false)
	apply(t, target, link.CodeExitsOnMasterLoss, false)
	for _, name := range []string{"win_status.py", "win_status.py" + backupSuffix, "minion.d"} {
		info, _ := os.Stat(filepath.Join(target.ConfigDir, name))
		if uid, _ := ownerOf(info); uid != nobody {
			t.Errorf("%s belongs to %d", name, uid)
		}
	}
	if info, _ := os.Stat(filepath.Join(target.ConfigDir, "minion.d", dropInStem+".conf")); info.Mode() != 0o644 {
		t.Errorf("the drop-in has mode %v", info.Mode())
	}
}

func TestLinksAreNotFollowed(t *testing.T) {
	target, dir := installed(t, faultyModule)
	_ = os.Symlink(filepath.Join(dir, "elsewhere"), target.StatusModule+backupSuffix)
	wantRefusal(t, target, link.CodeWrongEnd, false, "it is a link")

	needRoot(t)
	target = minion(t, failover)
	planted := filepath.Join(target.ConfigDir, "minion.d")
	_ = os.Symlink(t.TempDir(), planted)
	prepare(t, target, link.CodeExitsOnMasterLoss, false)
	_ = os.Lchown(planted, nobody, nobody)
	wantRefusal(t, target, link.CodeExitsOnMasterLoss, false, "another user")
}
