package resources

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

func TestTheDaemonsRightsCountAndNotOurs(t *testing.T) {
	dir, other := t.TempDir(), uint32(os.Getuid()+1)
	for _, c := range []struct {
		daemon
		mode  fs.FileMode
		fault bool
	}{
		{daemon{}, 0o700, false},
		{daemon{uid: other}, 0o775, true},
		{daemon{uid: other}, 0o777, false},
		{daemon{uid: other, groups: []uint32{uint32(os.Getgid())}}, 0o775, false},
	} {
		_ = os.Chmod(dir, c.mode)
		info, _ := os.Stat(dir)
		if fault, err := c.writeFault(t.Context(), dir, info); err != nil || (fault != "") != c.fault {
			t.Errorf("%+v: %q, %v", c, fault, err)
		}
	}
}

func TestALinkIsFollowedAmongTheDaemonsMounts(t *testing.T) {
	target, name := t.TempDir(), filepath.Join(t.TempDir(), "cache")
	if err := os.Symlink(target, name); err != nil {
		t.Fatal(err)
	}
	if got := daemonOf(t.Context(), os.Getpid()).path(name); got != fmt.Sprint("/proc/", os.Getpid(), "/root", target) {
		t.Errorf("got %s", got)
	}
}
