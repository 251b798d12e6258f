package resources

import (
	"io/fs"
	"os"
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
