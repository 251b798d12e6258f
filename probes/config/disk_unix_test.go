//go:build unix

package config

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"saltlink/probes/internal/hosttest"
)

func TestOddDropIns(t *testing.T) {
	for name, test := range map[string]struct {
		make           func(path string) error
		limit, problem bool
	}{
		"pipe":          {func(path string) error { return syscall.Mkfifo(path, 0o644) }, true, false},
		"endless":       {func(path string) error { return os.Symlink("/dev/zero", path) }, true, false},
		"masked":        {func(path string) error { return os.Symlink(os.DevNull, path) }, false, false},
		"dangling link": {func(path string) error { return os.Symlink("gone", path) }, false, true},
		"link to self":  {func(path string) error { return os.Symlink(path, path) }, false, true},
	} {
		dir := t.TempDir()
		_ = os.Mkdir(filepath.Join(dir, "minion.d"), 0o755)
		if err := test.make(filepath.Join(dir, "minion.d", "a.conf")); err != nil {
			t.Fatal(err)
		}
		if c := loadAlone(dir, ""); (c.Limit != nil) != test.limit || (c.Problem != nil) != test.problem {
			t.Errorf("%s: limit %v, problem %v", name, c.Limit, c.Problem)
		}
	}
}

func TestLackOfDescriptorsIsNoFaultOfTheConfig(t *testing.T) {
	for _, name := range []string{"minion", "minion.d/a.conf"} {
		dir := t.TempDir()
		_ = os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755)
		_ = os.WriteFile(filepath.Join(dir, name), []byte("master: m1\n"), 0o644)
		hosttest.WithoutDescriptors(t, func() {
			if c := loadAlone(dir, ""); c.Limit == nil || c.Problem != nil {
				t.Errorf("%s: limit %v, problem %v", name, c.Limit, c.Problem)
			}
		})
	}
}

func TestAFileRemovedSinceItWasListedIsNoFault(t *testing.T) {
	l := newLoader(t.TempDir(), nil)
	if l.file(filepath.Join(l.config.Dir, "gone.conf"), false); l.config.Problem != nil {
		t.Error(l.config.Problem)
	}
}
