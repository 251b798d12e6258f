//go:build unix

package store

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestOnlyTheOwnerCanRead(t *testing.T) {
	s := filled(t)
	wantMode := func(path string, wanted os.FileMode) {
		t.Helper()
		if mode := must(os.Stat(path)).Mode().Perm(); mode != wanted {
			t.Errorf("%s has mode %v", path, mode)
		}
	}
	wantMode(filepath.Dir(s.path), 0o700)
	wantMode(s.path, 0o600)
	must(0, os.Chmod(s.path, 0o644))
	must(0, At(filepath.Dir(s.path)).Write(t.Context(), minion, nil))
	wantMode(s.path, 0o600)
}

func TestNothingPlantedIsFollowed(t *testing.T) {
	const nobody = 65534
	type planting struct {
		// plant spoils the state directory, which does not exist yet, so that it would lead to the target directory.
		plant  func(state, target string)
		wanted string
	}
	linkAs := func(name string) func(state, target string) {
		return func(state, target string) {
			must(0, os.Mkdir(state, 0o700))
			must(0, os.Symlink(filepath.Join(target, "victim"), filepath.Join(state, name)))
		}
	}
	dirWith := func(mode os.FileMode, uid, gid int) func(state, target string) {
		return func(state, _ string) {
			must(0, os.Mkdir(state, 0o700))
			must(0, os.Chmod(state, mode))
			must(0, os.Chown(state, uid, gid))
		}
	}
	cases := map[string]planting{
		"a link as the store":   {linkAs(FileName), "not a regular file"},
		"a link as its journal": {linkAs(FileName + "-journal"), "not a regular file"},
		"open to all":           {dirWith(0o777, -1, -1), "every user can write"},
	}
	// Only root can give a file away.
	if os.Geteuid() == 0 {
		cases["another user's directory"] = planting{dirWith(0o700, nobody, -1), "belongs to another user"}
		cases["open to another group"] = planting{dirWith(0o770, -1, nobody), "another group"}
		cases["another user's link"] = planting{func(state, target string) {
			must(0, os.Symlink(target, state))
			must(0, os.Lchown(state, nobody, nobody))
		}, "belongs to another user"}
		cases["our link to another user's"] = planting{func(state, target string) {
			must(0, os.Symlink(target, state+"2"))
			must(0, os.Lchown(state+"2", nobody, nobody))
			must(0, os.Symlink("state2", state))
		}, "belongs to another user"}
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			state, target := filepath.Join(t.TempDir(), "state"), t.TempDir()
			c.plant(state, target)
			wantError(t, At(state).Write(t.Context(), minion, rowsAt(time.Now(), "new", 1)), c.wanted)
			if made := must(os.ReadDir(target)); len(made) > 0 {
				t.Errorf("the link was followed to %v", made)
			}
		})
	}
}

func TestOwnLinkIsFollowed(t *testing.T) {
	state := filepath.Join(t.TempDir(), "state")
	must(0, os.Symlink(filepath.Dir(filled(t).path), state))
	must(0, At(state).Write(t.Context(), minion, rowsAt(time.Now(), "new", 1)))
	wantCounts(t, At(state), "new:1 old:10")
}
