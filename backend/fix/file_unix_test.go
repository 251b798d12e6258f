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

func TestOwnLinksAreFollowedButNotOnThroughAnothers(t *testing.T) {
	needRoot(t)
	target, elsewhere, behind := minion(t, failover), t.TempDir(), t.TempDir()
	second := filepath.Join(elsewhere, "second")
	relative, _ := filepath.Rel(target.ConfigDir, second)
	_ = os.Symlink(relative, filepath.Join(target.ConfigDir, "minion.d"))
	_ = os.Symlink(behind, second)
	apply(t, target, link.CodeExitsOnMasterLoss, false)
	if _, err := os.Stat(filepath.Join(behind, dropInStem+".conf")); err != nil {
		t.Error(err)
	}
	for _, planted := range []string{second, elsewhere} {
		_ = os.Lchown(planted, nobody, nobody)
		wantRefusal(t, target, link.CodeExitsOnMasterLoss, true, "another user")
		_ = os.Lchown(planted, 0, 0)
	}
}

func TestAWriteStaysInTheDirectoryThatWasOpened(t *testing.T) {
	dir, victim := filepath.Join(t.TempDir(), "modules"), t.TempDir()
	_ = os.Mkdir(dir, 0o755)
	err := inFolder(filepath.Join(dir, "status.py"), func(opened folder, name string) error {
		_, _ = os.Rename(dir, dir+".moved"), os.Symlink(victim, dir)
		return opened.WriteFile(name, nil, 0o600)
	})
	if strays, _ := os.ReadDir(victim); err != nil || len(strays) > 0 {
		t.Errorf("%v; behind the link: %v", err, strays)
	}
}

func TestAnotherUsersConfigCannotSendTheDropInElsewhere(t *testing.T) {
	needRoot(t)
	target := minion(t, failover+"default_include: "+t.TempDir()+"/*\n")
	prepare(t, target, link.CodeExitsOnMasterLoss, false)
	_ = os.Chown(filepath.Join(target.ConfigDir, "minion"), nobody, nobody)
	wantRefusal(t, target, link.CodeExitsOnMasterLoss, false, "outside its directory")
}
