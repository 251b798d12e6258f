package fix

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestAReadOnlyFileIsReplacedAndStaysReadOnly(t *testing.T) {
	path := filepath.Join(t.TempDir(), "win_status.py")
	if err := os.WriteFile(path, []byte("old"), 0o444); err != nil {
		t.Fatal(err)
	}
	old, err := readRegular(path)
	err = errors.Join(err, replace(path, []byte("new"), old.attributes()))
	if now, _ := readRegular(path); err != nil || string(now.data) != "new" || now.info.Mode() != old.info.Mode() {
		t.Errorf("%q, %v, error %v", now.data, now.info.Mode(), err)
	}
}

func TestAChangeWaitsForAnotherProgramToCloseTheFile(t *testing.T) {
	dir := folder(t.TempDir())
	if err := errors.Join(os.WriteFile(dir.path("new"), nil, 0o600),
		os.WriteFile(dir.path("old"), nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	held, err := os.Open(dir.path("old"))
	if err != nil {
		t.Fatal(err)
	}
	tries := 0
	err = retryBusy(func() error {
		if tries++; tries == 2 {
			_ = held.Close()
		}
		return os.Rename(dir.path("new"), dir.path("old"))
	})
	if err != nil || tries < 2 {
		t.Errorf("%d tries, error %v", tries, err)
	}
}
